"""Structures from files and from the user's program."""
