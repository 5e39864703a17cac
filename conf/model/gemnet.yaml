name: gemnet
target: app.models.gemnet:GemNet
num_layers: 3
width: 16
max_radius: 10.0
