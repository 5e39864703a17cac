# gwl audit, on saved cards
cards: []
output: null  # a folder for the joint picture of potentials
html: null
