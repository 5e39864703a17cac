"""From overrides to a typed config, through Hydra, and from a target's name to its code."""
