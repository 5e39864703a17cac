name: schnet
target: app.models.schnet:SchNet
num_layers: 3
width: 32
max_radius: 10.0
normalise: false  # true keeps the outputs small on dense graphs
