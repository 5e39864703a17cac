"""Fitting energies, forces and stress."""
