"""Linear potentials that each see no more than one class of networks can."""
