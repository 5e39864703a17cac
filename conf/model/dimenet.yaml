name: dimenet
target: app.models.dimenet:DimeNet
num_layers: 3
width: 16
max_radius: 10.0
normalise: false  # true keeps the outputs small on dense graphs
