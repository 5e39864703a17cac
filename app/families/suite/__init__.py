"""Hundreds of graded pairs on five axes, drawn from a seed and certified by the oracle."""
