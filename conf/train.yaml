defaults:
  - model: mace
  - data: kchains
  - recipe: default
  - trainer: default
  - logger: tensorboard
  - _self_

seed: 0
ckpt_path: null
callbacks: {}  # beside our own, each under a name and with a _target_
