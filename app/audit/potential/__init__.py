"""The audit of an interatomic potential.

The potential is asked about a few thousand small structures, the *probes*. Each section of the card
then tests one thing that holds for every true energy, and reports a *finding* where it does not.

Read in this order:

- `run.py` makes the probes, asks the potential, and runs the sections.
- `sections.py` lists the sections. Each has a file, of which `extensivity.py` is the shortest.
- `noise.py` measures the noise, against which every difference is judged.
- `causes.py` reduces the failed checks to their causes, with the experiments of `removal.py`.
"""
