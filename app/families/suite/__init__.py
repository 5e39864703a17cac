"""Hundreds of graded pairs on six axes, drawn from a seed and certified by the oracle."""
