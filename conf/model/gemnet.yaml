name: gemnet
target: app.models.gemnet:GemNet
num_layers: 3
width: 16
max_radius: 10.0
normalise: false  # true keeps the outputs small on dense graphs
sines: true  # false leaves the sin(mθ) harmonics out of the dihedral basis
