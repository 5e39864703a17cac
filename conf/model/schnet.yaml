name: schnet
target: app.models.schnet:SchNet
num_layers: 3
width: 32
max_radius: null  # Å, of the radial basis; null is 10, or more if the edges are longer
normalise: null  # scales down long sums of messages; true scales all, and false none
