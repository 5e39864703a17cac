name: disgnn
target: app.models.disgnn:DisGNN
num_layers: 3
width: 16
max_radius: null  # Å, of the radial basis; null is 10, or more if the edges are longer
