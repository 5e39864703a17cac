"""Graphs, pairs, rigid motions, lattices and neighbour lists. NumPy only."""
