"""Whatever turns graphs into numbers, and can therefore be probed."""
