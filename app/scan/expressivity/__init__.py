"""What each test confuses in a data set, and what a network needs to tell it apart.

`assess.py` runs the three parts:

1. Exact collisions: `lookalikes.py` picks the structures that might collide, `collisions.py` runs
   the tests on them, and `confusions.py` turns the colours into classes of frames and error floors.
2. `force_floor.py` does the same for atoms, where the label is a force.
3. Noise removes exact collisions, but not the difficulty. So `twists.py` looks for dihedrals that
   the labels depend on and that a cheap network barely sees.
"""
