name: spherenet
target: app.models.spherenet:SphereNet
num_layers: 3
width: 16
max_radius: 10.0
normalise: false  # true keeps the outputs small on dense graphs
coincident: 0.05  # radians within which two neighbours have no torsion between them
