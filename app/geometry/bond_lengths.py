"""How short a distance must be to count as a bond.

Every number here is a distance in units of the sum of the two atoms' covalent radii. No single
limit suits all purposes, because a bond too many and a bond too few do different harm in each.
"""

from ase.data import covalent_radii

from app.geometry.graph import Array

# The usual limit. A bond may stretch by a quarter, as in hot dynamics, while two atoms that merely
# share a neighbour are further apart: 1.6 for the carbons of a chain.
BONDED = 1.25

# For statements where a false bond misleads more than a missing one: a stick in a picture, or a
# note that a test set has a kind of contact that the training set lacks.
CLEARLY_BONDED = 1.2

# A bond is broken only past this, so that one which vibrates about `BONDED` does not count.
BROKEN = 1.45

# A pair of elements that has come this close in a training set is known to it. The margin over
# `CLEARLY_BONDED` keeps a slightly shorter contact from being called new.
IN_CONTACT = 1.5

# The range of the distance from an atom to its nearest neighbour, from the bond of N₂ to the
# contacts in lead. It tells the unit of length of a file, so it has to hold for metals too.
SHORTEST_BOND = 0.72
LONGEST_BOND = 1.3


def radii(z: Array) -> Array:
    """The covalent radii in Å, for atomic numbers of any shape.

    A node type beyond the periodic table gets the radius of the last element.
    """
    return covalent_radii.take(z, mode="clip")
