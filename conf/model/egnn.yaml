name: egnn
target: app.models.egnn:EGNN
num_layers: 3
width: 32
normalise: false  # true keeps the outputs small on dense graphs
long_range: false  # true starts from weights that carry a vector across many hops
