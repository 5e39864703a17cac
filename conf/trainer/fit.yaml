defaults:
  - default

check_val_every_n_epoch: 1
log_every_n_steps: 10
