"""The audit of an interatomic potential. Each section lists its probes, and reads their labels."""
