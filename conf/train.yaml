defaults:
  - model: mace
  - recipe: default
  - trainer: default
  - data: kchains  # after those two, since labelled data chooses its own
  - logger: tensorboard
  - _self_

seed: 0
ckpt_path: null
init_from: null  # a fit's checkpoint, whose weights start a fit of other frames
callbacks: {}  # beside our own, each under a name and with a _target_
