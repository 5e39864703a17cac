"""Rotors, eclipsed or staggered. Messages must carry the tensor order of the stars' symmetry."""

from itertools import product
from math import lcm

from app.families.suite.construction import Graphs, Rng, attached, each
from app.families.suite.rotors import arms, random_rotors


def rotor(first: int, second: int, size: int, rng: Rng) -> Graphs:
    return random_rotors((first, second), size, (0, 180 / lcm(first, second)), rng)


def three_stars(fold: int, size: int, rng: Rng) -> Graphs:
    [ends], radius = random_rotors((fold, fold), size, (0,), rng), rng.uniform(1, 1.2)
    return [attached(ends, size // 2, arms(fold, turn, radius, 0)) for turn in (0, 180 / fold)]


UNEQUAL = [(1, 2), (1, 3), (1, 4), (1, 5), (1, 6), (2, 3), (2, 4), (2, 6), (3, 4), (3, 6)]
ROTORS = [(fold, fold, size) for fold, size in product(range(2, 8), range(2, 6))]
ROTORS += [(*folds, size) for folds, size in product(UNEQUAL, range(2, 5))]

CONSTRUCTIONS = [
    *each(rotor, "A {}-fold and a {}-fold star on a chain of {}, eclipsed or staggered.", *ROTORS),
    *each(
        three_stars,
        "Three {}-fold stars on a chain of {}, the middle one eclipsed or staggered.",
        *product(range(2, 7), (3, 5)),
    ),
]
