"""Rotors, eclipsed or staggered. Messages must carry the tensor order of the rotors' fold."""

from itertools import product
from math import lcm

from app.families.suite.construction import Graphs, Rng, attached, series
from app.families.suite.rotors import arms, random_rotors


def rotor(first: int, second: int, size: int, rng: Rng) -> Graphs:
    staggered = 180 / lcm(first, second)  # degrees; half the period of the dihedral
    return random_rotors((first, second), size, (0, staggered), rng)


def three_stars(fold: int, size: int, rng: Rng) -> Graphs:
    [with_end_rotors] = random_rotors((fold, fold), size, (0,), rng)
    radius = rng.uniform(1, 1.2)
    graphs = []
    for dihedral in (0, 180 / fold):
        graphs.append(attached(with_end_rotors, size // 2, arms(fold, dihedral, radius, 0)))
    return graphs


UNEQUAL = [(1, 2), (1, 3), (1, 4), (1, 5), (1, 6), (2, 3), (2, 4), (2, 6), (3, 4), (3, 6)]
ROTORS = [(fold, fold, size) for fold, size in product(range(2, 8), range(2, 6))]
ROTORS += [(*folds, size) for folds, size in product(UNEQUAL, range(2, 5))]

CONSTRUCTIONS = [
    *series(
        rotor, "A {}-fold and a {}-fold star on a chain of {}, eclipsed or staggered.", *ROTORS
    ),
    *series(
        three_stars,
        "Three {}-fold stars on a chain of {}, the middle one eclipsed or staggered.",
        *product(range(2, 7), (3, 5)),
    ),
]
