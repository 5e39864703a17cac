"""A model's report card, with the oracle as the judge."""
