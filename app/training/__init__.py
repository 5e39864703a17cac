"""The Lightning application. `run.py` is one run, and `tasks/` has what a run can train on."""
