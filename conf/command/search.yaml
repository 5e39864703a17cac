# gwl search
defaults:
  - /model: null
  - _self_

ckpt_path: null  # search this checkpoint's weights in place of a model
seed: 0
start: null  # a molecule whose moves are searched
cutoff: null  # Å, for that molecule
budget: 60  # seconds
output: null  # null is the next lightning_logs/searches/version_N
html: null
trainer:
  default_root_dir: .
