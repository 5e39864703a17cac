name: default
lr: 1.0e-3  # of Adam
batch_size: 8  # graphs in one step, over all devices
standardise: true  # centre and scale the embedding before the linear head
