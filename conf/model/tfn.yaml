name: tfn
target: app.models.tfn:TFN
num_layers: 3
width: 16
max_ell: 2
group: O3
max_radius: 10.0
normalise: false  # true keeps the outputs small on dense graphs
long_range: false  # true starts from weights that carry a vector across many hops
