"""What a run can train on, with one folder for each task."""
