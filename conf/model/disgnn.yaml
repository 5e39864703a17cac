name: disgnn
target: app.models.disgnn:DisGNN
num_layers: 3
width: 16
max_radius: 10.0
