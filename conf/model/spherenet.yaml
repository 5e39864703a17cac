name: spherenet
target: app.models.spherenet:SphereNet
num_layers: 3
width: 16
max_radius: 10.0
