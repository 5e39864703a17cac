defaults:
  - model: mace
  - data: kchains
  - recipe: default
  - trainer: default
  - _self_

seed: 0
ckpt_path: null
