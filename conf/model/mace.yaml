name: mace
target: app.models.mace:MACE
num_layers: 3
width: 16
max_ell: 2
correlation: 3
group: O3
max_radius: 10.0
average_neighbours: 2.0  # divides the sum over a node's edges
max_product_ell: 3  # higher orders multiply with scalars only
long_range: false  # true starts from weights that carry a vector across many hops
