"""Pairs of graphs generated from their constructions. NumPy only."""
