name: gvp
target: app.models.gvp:GVPGNN
num_layers: 3
width: 32
vectors: 8
max_radius: 10.0
long_range: false  # true starts from weights that carry a vector across many hops
