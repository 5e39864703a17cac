"""Mirror images. Their handedness shows only some hops away, or only in tensors of high order."""

from collections.abc import Callable
from itertools import product

import numpy as np

from app.families.orientations import SOLIDS
from app.families.shapes import circle
from app.families.suite.body_order import irregular_polygon
from app.families.suite.construction import (
    C,
    Construction,
    Graphs,
    H,
    N,
    O,
    Rng,
    bent_chain,
    bond,
    centre,
    hub,
    series,
    with_its_mirror_image,
)
from app.families.suite.rotors import arms, random_rotors

TETRAHEDRAL = SOLIDS["tetrahedron"] / 3**0.5


def stereocentre(reach: int, rng: Rng) -> Graphs:
    bonds = bond(rng) * TETRAHEDRAL
    return with_its_mirror_image(hub(bonds, reach, range(4), [H, C, N, O]))


def helix(size: int, rng: Rng) -> Graphs:
    torsions = [rng.uniform(60, 110)] * (size - 3)
    return with_its_mirror_image(bent_chain(torsions, bond(rng), rng.uniform(108, 120)))


def kink(arm: int, rng: Rng) -> Graphs:
    straight = [180.0] * arm
    torsions = [*straight, rng.uniform(60, 110), *straight]
    return with_its_mirror_image(bent_chain(torsions, bond(rng), rng.uniform(108, 120)))


def propeller(fold: int, size: int, rng: Rng) -> Graphs:
    dihedral = rng.uniform(70, 110) / fold
    return random_rotors((fold, fold), size, (dihedral, -dihedral), rng)


def capped(corners: int, rng: Rng) -> Graphs:
    polygon = circle(irregular_polygon(corners, rng), bond(rng))
    return with_its_mirror_image(centre([*polygon, (0, 0, bond(rng))]))


def twisted_prism(fold: int, rng: Rng) -> Graphs:
    dihedral = rng.uniform(70, 110) / fold
    radius = rng.uniform(1.2, 1.4)
    height = rng.uniform(0.6, 0.9)
    layers = np.vstack([arms(fold, 0, radius, height), arms(fold, dihedral, radius, -height)])
    return with_its_mirror_image(centre(layers))


def _mirrored(draw: Callable[..., Graphs], about: str, *choices: object) -> list[Construction]:
    return series(draw, f"{about}, and its mirror image.", *choices, group="SO3")


PROPELLERS = [*product([1], range(2, 14)), *product(range(2, 7), range(2, 6))]  # fold and size

CONSTRUCTIONS = [
    *_mirrored(stereocentre, "A centre whose four arms differ {} hops away", *range(1, 8)),
    *_mirrored(helix, "A helix of {} atoms", *range(5, 11)),
    *_mirrored(kink, "One gauche bond, with {} straight on each side", *range(1, 6)),
    *_mirrored(propeller, "Two {}-fold stars, twisted on a chain of {}", *PROPELLERS),
    *_mirrored(capped, "A centre in an irregular {}-gon with a cap", *range(3, 8)),
    *_mirrored(twisted_prism, "A centre in a twisted {}-fold prism", *range(2, 8)),
]
