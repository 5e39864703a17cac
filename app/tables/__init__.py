"""A grid of models and pairs, trained from fresh seeds."""
