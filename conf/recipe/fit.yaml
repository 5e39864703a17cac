name: fit
task: energy
optimizer: soap  # or adam
lr: 3.0e-2  # at the start
batch_size: 4  # frames in one step, over all devices
energy_weight: 1.0
energy_delay: 1000  # steps, after which energies have half their weight beside forces
forces_weight: 1.0
stress_weight: 1.0
average: 0.9999  # the decay of the weights' moving average, which is what is scored and saved
pull: 0.97  # gradients are taken this share of the way from the weights to their average
patience: 50  # validations without gain, after which training stops
wall: true  # a repulsion (ZBL) that takes over where atoms are closer than in any training frame
