defaults:
  - model: mace
  - recipe: default
  - trainer: default
  - data: kchains  # after those two, since labelled data chooses its own
  - logger: tensorboard
  - _self_

seed: 0
ckpt_path: null
callbacks: {}  # beside our own, each under a name and with a _target_
