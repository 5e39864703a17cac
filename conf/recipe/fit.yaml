name: fit
task: energy
lr: 1.0e-2  # of Adam, at the start
batch_size: 8  # frames in one step, over all devices
energy_weight: 1.0
forces_weight: 1.0
stress_weight: 1.0
average: 0.99  # the decay of the weights' moving average, which is what is scored and saved
patience: 20  # validations without gain, after which training stops
