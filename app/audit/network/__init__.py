"""The sections of a network's card, one in each file."""
