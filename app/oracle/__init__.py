"""Exact Geometric Weisfeiler-Leman tests, computed from coordinates. NumPy and SciPy only."""
