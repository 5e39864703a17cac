"""The sections of a potential's card, and the structures that they ask about."""
