"""Which cutoff, depth and tensor order a data set is worth, and what to change first."""
