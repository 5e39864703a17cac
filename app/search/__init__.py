"""The search for two structures that a model confuses, and its own bound does not."""
