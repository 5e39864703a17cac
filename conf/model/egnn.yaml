name: egnn
target: app.models.egnn:EGNN
num_layers: 3
width: 32
normalise: null  # scales down long sums of messages; true scales all, and false none
long_range: null  # first weights that carry a vector far; null follows the pair
