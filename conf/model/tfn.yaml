name: tfn
target: app.models.tfn:TFN
num_layers: 3
width: 16
max_ell: 2
group: O3
max_radius: null  # Å, of the radial basis; null is 10, or more if the edges are longer
normalise: null  # scales down long sums of messages; true scales all, and false none
long_range: null  # first weights that carry a vector far; null follows the pair
