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
forces_key: null  # null takes those that belong to the energy, and none leaves them out
stress_key: null  # likewise
format: null  # null goes by the files' names
elements: null  # of a LAMMPS file's atom types, in order
units: null  # of length, in files that state none: angstrom, bohr or nm
energy_unit: null  # in files that state none, such as hartree or kcal/mol; null is eV
forces_unit: null  # likewise, such as hartree/bohr; null is the unit of energy over that of length
stress_unit: null  # likewise, such as GPa or kbar; null is the unit of energy over that of volume
flip: null  # forces, stress or [forces,stress], where the files have the sign opposite to ASE's
keep_bad: false  # true also trains on the frames that the scan names as bad
