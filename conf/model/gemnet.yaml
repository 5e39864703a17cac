name: gemnet
target: app.models.gemnet:GemNet
num_layers: 3
width: 16
max_radius: null  # Å, of the radial basis; null is 10, or more if the edges are longer
normalise: null  # scales down long sums of messages; true scales all, and false none
sines: true  # false leaves the sin(mθ) harmonics out of the dihedral basis
