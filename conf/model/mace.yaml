name: mace
target: app.models.mace:MACE
num_layers: 3
width: 16
max_ell: 2
correlation: 3
group: O3
max_radius: 10.0
