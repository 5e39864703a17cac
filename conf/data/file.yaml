family: file
target: app.families.files.file_pair
paths: ???  # two structure files, one with two frames, or a pair JSON
cutoff: null  # Å; null keeps a pair JSON's edges, and is 5 for other files
tolerance: null  # Å; null suits the files' precision
frames: null  # [I, J], where the files hold more than two
format: null  # null goes by the files' names
elements: null  # of a LAMMPS file's atom types, in order
units: null  # of length, in files that state none: angstrom, bohr or nm
