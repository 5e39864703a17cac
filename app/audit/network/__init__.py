"""The sections of a network's card, one in each file. `run.py` has their order.

Each section's `measure(subject, earlier)` takes the network and the card of the sections before
it. It returns the value that `audit.json` holds under the section's key, and its findings.
"""
