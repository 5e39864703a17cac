name: gvp
target: app.models.gvp:GVPGNN
num_layers: 3
width: 32
vectors: 8
max_radius: null  # Å, of the radial basis; null is 10, or more if the edges are longer
long_range: null  # first weights that carry a vector far; null follows the pair
