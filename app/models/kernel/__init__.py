"""Sums of products in one pass over the edges or nodes, with derivatives of any order."""
