defaults:
  - override /recipe@_global_.recipe: fit
  - override /trainer@_global_.trainer: fit

family: torsion
task: energy
target: app.families.torsion.rattled_ethane
size: 300  # frames
noise: 0.01  # Å, on each coordinate
cutoff: 1.7  # Å; it keeps the bonds alone
