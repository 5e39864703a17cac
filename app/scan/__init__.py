"""The scan of a data set: what repeats, which labels are wrong, and what models cannot tell apart.

Start at `run.py`, which checks the settings, and `measure.py`, which calls the four parts:
`reading/`, `duplicates/`, `labels/` and `expressivity/`.
"""
