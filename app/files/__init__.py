"""Structures from files and from the user's program.

A path becomes frames in five steps:

1. `listing.py` finds the files of a folder or a glob.
2. `format_table.py` picks the format of each.
3. That format's reader in `formats/` finds where each frame begins, and parses it on request.
4. `conversion.py` brings its numbers to eV and Å.
5. `labels.py` takes its energy, forces and stress from the keys that `keys.py` chooses.

`reading.py` runs these steps, and is the place to begin. `writing.py` goes the other way.
"""
