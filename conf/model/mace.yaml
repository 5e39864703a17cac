name: mace
target: app.models.mace:MACE
num_layers: 3
width: 16
max_ell: 2
correlation: 3
group: O3
max_radius: null  # Å, of the radial basis; null is 10, or more if the edges are longer
average_neighbours: 2.0  # divides the sum over a node's edges
max_product_ell: null  # higher orders multiply with scalars only; null is 4, or 3 at correlation 4
long_range: null  # first weights that carry a vector far; null follows the pair
