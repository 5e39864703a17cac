name: disgnn
target: app.models.disgnn:DisGNN
num_layers: 3
width: 32
max_radius: 10.0
