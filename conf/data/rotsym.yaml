family: rotsym
target: app.families.orientations.rotsym
fold: 3
