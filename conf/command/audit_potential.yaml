# gwl audit, on potentials. calculator and reference also take KEY=VALUE, as in calculator.model=…
results: []  # files of labelled probes
energy_key: null
forces_key: null
elements: null  # null is H, C, N and O
structures: null  # files with your own molecules and crystals, whose elements are added
layers: null
cutoff: null  # Å
output: null  # null is the next lightning_logs/audits/version_N
html: null
