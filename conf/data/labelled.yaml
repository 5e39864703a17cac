defaults:
  - override /recipe@_global_.recipe: fit
  - override /trainer@_global_.trainer: fit

family: labelled
task: energy
target: app.families.labelled.from_files
path: ???  # a file, a folder or a glob, as gwl scan reads them
test_path: null  # null holds out a tenth of the frames
cutoff: 5.0  # Å
within: 0.02  # Å; frames this close are never split between training and testing
energy_key: null  # null goes by the usual names
forces_key: null
stress_key: null
format: null  # null goes by the files' names
elements: null  # of a LAMMPS file's atom types, in order
units: null  # of length, in files that state none: angstrom, bohr or nm
