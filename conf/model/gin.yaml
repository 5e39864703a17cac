name: gin
target: app.models.gin:GIN
num_layers: 3
width: 32
