name: spherenet
target: app.models.spherenet:SphereNet
num_layers: 3
width: 16
max_radius: null  # Å, of the radial basis; null is 10, or more if the edges are longer
normalise: null  # scales down long sums of messages; true scales all, and false none
coincident: 0.05  # radians within which two neighbours have no torsion between them
