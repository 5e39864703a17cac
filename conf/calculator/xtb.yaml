target: tblite.ase:TBLite
requires: tblite
method: GFN2-xTB
verbosity: 0
cache_api: false  # else each probe starts from the wavefunction of the last
