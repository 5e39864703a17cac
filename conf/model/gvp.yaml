name: gvp
target: app.models.gvp:GVPGNN
num_layers: 3
width: 32
vectors: 8
max_radius: 10.0
