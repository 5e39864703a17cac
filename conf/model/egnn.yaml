name: egnn
target: app.models.egnn:EGNN
num_layers: 3
width: 32
