# Any other argument of lightning.Trainer can be set too.
max_epochs: 100
accelerator: auto
devices: 1
precision: null  # 32-true, or 64-true where float32 would lose the difference of the two graphs
default_root_dir: .  # runs go to lightning_logs/ inside it
check_val_every_n_epoch: 10
log_every_n_steps: 1
num_sanity_val_steps: -1  # a whole validation, for the curves' point before the first step
enable_model_summary: false
inference_mode: false  # a model may cache tensors in validation and train on them later
