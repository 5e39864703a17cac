# gwl audit, on a network
defaults:
  - /model: null
  - /data: kchains  # audited too, if the command sets any of its keys
  - /recipe: default
  - /trainer: default
  - _self_

ckpt_path: null  # audit this checkpoint's weights in place of a model
seed: 0
pairs: []  # files with further pairs
train: false
output: null  # null is the next lightning_logs/audits/version_N
html: null
