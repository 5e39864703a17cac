"""The report card of a network or of an interatomic potential."""
