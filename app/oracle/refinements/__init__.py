"""One test a file, with the parts that they share. `hierarchy.py` lists the tests.

In the formulas, c_i is the colour of node i, v_i its node vector and x_ij the vector to its
neighbour j. {{…}} is a multiset. The orbit of some vectors is all that no rotation of them changes.
"""
