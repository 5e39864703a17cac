name: dimenet
target: app.models.dimenet:DimeNet
num_layers: 3
width: 16
max_radius: 10.0
