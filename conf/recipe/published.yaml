# The optimiser settings behind the published tables, which also train for 100 epochs.
name: published
lr: 1.0e-4
batch_size: 1
standardise: false
