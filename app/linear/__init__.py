"""A linear potential in NumPy: its columns, their rows, and a cross-validated ridge fit."""
