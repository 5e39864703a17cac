name: gin
target: app.models.gin:GIN
num_layers: 3
width: 32
normalise: null  # keeps the features of a deep network finite; false does not
