"""Graphs, pairs, rigid motions, neighbour lists and file reading. NumPy only."""
