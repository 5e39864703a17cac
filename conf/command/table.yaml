# gwl table. Every other key on the command line goes to the cells' training runs.
seeds: null  # null is the table's own number
rows: null
columns: null
extras: false
output: null  # null is lightning_logs/tables/NAME
html: null
jobs: null
launcher: joblib  # or slurm, or submitit_local
