"""Molecules and crystals at their true bond lengths, which stay hard at cutoffs of 4 to 6 Å.

At such a cutoff every atom has the same distances to its neighbours in both structures. These
pairs are never scaled: a model sees them at its own cutoff, and one without a cutoff at 5 Å.
"""

from collections.abc import Sequence

import numpy as np
from ase.data import atomic_numbers

from app.families.shapes import circle
from app.families.suite.construction import C, Graphs, H, O, Rng, series
from app.families.suite.periodic import SIGNS
from app.families.suite.rotors import phenyl, tripod, twisted
from app.geometry.graph import Array, Graph, lengths
from app.geometry.motion import MIRROR, rotation_about
from app.geometry.neighbours import DEFAULT_CUTOFF, connect

# Bond lengths in Å, and angles in degrees.
CUMULATED = 1.285
TRIPLE = 1.21
BETWEEN_TRIPLES = 1.37
HYDROXYL = 0.957
WATER_ANGLE = 104.5
METALS = {"Mg": 3.2, "Pb": 3.5, "La": 3.77, "Ca": 3.95}

# Å. Atoms of two water molecules keep this far apart, by the sum of their atomic numbers.
CONTACTS = {H + H: 2.0, H + O: 1.75, O + O: 2.7}
TOUCHING = 3.2  # Å; every oxygen has two others within this distance
WATERS = [O, H, H, O, H, H]
ARRANGEMENTS = 256  # that are tried at once


def cumulene(carbons: int, rng: Rng) -> Graphs:
    bonds = [CUMULATED] * (carbons - 1)
    methylene = tripod(2, 1.09, 120)
    return _rotamers(bonds, methylene, [H, H], dihedral=90)


def dimethylpolyyne(triples: int, rng: Rng) -> Graphs:
    methyl = tripod(3, 1.09, 111)
    return _rotamers(_polyyne(triples, 1.46), methyl, [H, H, H], dihedral=60)


def diformylpolyyne(triples: int, rng: Rng) -> Graphs:
    oxygen = tripod(1, 1.21, 124)
    hydrogen = tripod(2, 1.11, 114)[1]  # on the other side
    formyl = np.vstack([oxygen, hydrogen])
    return _rotamers(_polyyne(triples, 1.45), formyl, [O, H], dihedral=180)


def diphenylpolyyne(triples: int, rng: Rng) -> Graphs:
    return _rotamers(_polyyne(triples, 1.43), phenyl(), [C] * 5 + [H] * 5, dihedral=90)


def _rotamers(bonds: Sequence[float], end: Array, z_end: Sequence[int], dihedral: float) -> Graphs:
    """A rod with the group `end` on both sides, eclipsed and at `dihedral` degrees."""
    eclipsed = twisted(bonds, end, z_end, 0)
    return _at_default_cutoff([eclipsed, twisted(bonds, end, z_end, dihedral)])


def water_cluster(molecules: int, rng: Rng) -> Graphs:
    """The degenerate structures of Pozdnyakov and Ceriotti 2022, rolled up about z.

    A rotation with a reflection in z = 0 repeats two molecules. One lies in a plane through the
    axis. The other has its hydrogens in z = 0, and its oxygen halfway to the next such plane. That
    oxygen can then change sides, and every atom keeps its distances.
    """
    repeats = molecules // 2
    angle = 360 / repeats
    step = rotation_about([0, 0, 1], angle) @ MIRROR
    powers = np.array([np.linalg.matrix_power(step, power) for power in range(repeats)])
    while True:
        upright = _upright_water(rng.uniform(0.5, 0.7 * molecules, ARRANGEMENTS), rng)
        radii = rng.uniform(0.5, 0.7 * molecules, (ARRANGEMENTS, 1, 1))
        leaning = _leaning_water(rng) + radii * circle([angle / 2])
        units = [np.concatenate([upright, leaning * (1, 1, side)], axis=1) for side in (1, -1)]
        # To `[arrangements, sides, powers, atoms of a unit, 3]`.
        repeated = np.einsum("pij,sanj->aspni", powers, units)
        clusters = repeated.reshape(ARRANGEMENTS, 2, -1, 3)
        sound = clusters[_is_water(clusters).all(axis=1)]
        if len(sound):
            graphs = [Graph.from_arrays(WATERS * repeats, pos) for pos in sound[0]]
            return _at_default_cutoff(graphs)


def polytypes(metal: str, stacking: str, rng: Rng) -> Graphs:
    """Against the cubic one. The atoms are so large that layers two apart are out of reach."""
    cubic = "c" * len(stacking)
    return _at_default_cutoff([_close_packed(metal, stacking), _close_packed(metal, cubic)])


def stacking_faults(metal: str, apart: int, rng: Rng) -> Graphs:
    """Two faults a cell. Magnesium is hexagonal, and lead is cubic with two twin planes."""
    usual, fault = {"Mg": ("h", "c"), "Pb": ("c", "h")}[metal]
    layers = 2 * apart + 2
    crystals = []
    for gap in (apart, apart + 1):
        stacking = [usual] * layers
        stacking[0] = fault
        stacking[gap] = fault
        crystals.append(_close_packed(metal, "".join(stacking)))
    return _at_default_cutoff(crystals)


def _at_default_cutoff(graphs: Sequence[Graph]) -> Graphs:
    return [connect(graph, DEFAULT_CUTOFF) for graph in graphs]


def _polyyne(triples: int, to_the_end: float) -> list[float]:
    """The bonds of X–(C≡C)ₙ–X."""
    return [to_the_end, *[TRIPLE, BETWEEN_TRIPLES] * (triples - 1), TRIPLE, to_the_end]


def _close_packed(metal: str, stacking: str) -> Graph:
    """In Jagodziński's letters: the slip to the next layer reverses at an h, and not at a c."""
    length = METALS[metal]
    plane = circle([0, 60], length)
    reversals = np.cumsum([letter == "h" for letter in stacking])
    signs = np.where(reversals % 2, SIGNS["r"], SIGNS["l"])
    slips = np.outer(signs, plane.sum(axis=0) / 3)
    rise = np.array([0, 0, length * (2 / 3) ** 0.5])
    *pos, repeat = np.cumsum(slips + rise, axis=0)
    z = [atomic_numbers[metal]] * len(stacking)
    return Graph.from_arrays(z, [np.zeros(3), *pos], lattice=[*plane, repeat])


def _upright_water(radii: Array, rng: Rng) -> Array:
    """Molecules in the plane y = 0, at these distances from the axis: `[molecules, 3, 3]`."""
    count = len(radii)
    oxygens = np.column_stack([radii, np.zeros(count), rng.uniform(0.5, 2.2, count)])
    first = rng.uniform(0, 360, count)
    bonds = [circle(angles, HYDROXYL)[:, [0, 2, 1]] for angles in (first, first + WATER_ANGLE)]
    return np.stack([oxygens, oxygens + bonds[0], oxygens + bonds[1]], axis=1)


def _leaning_water(rng: Rng) -> Array:
    """Molecules with the oxygen above the origin, and both hydrogens in z = 0."""
    half_angle = np.radians(WATER_ANGLE / 2)
    tilt = np.radians(rng.uniform(40, 70))
    bisector = HYDROXYL * np.cos(half_angle)
    azimuths = rng.uniform(0, 360, ARRANGEMENTS)
    middles = circle(azimuths, bisector * np.cos(tilt))
    across = circle(azimuths + 90, HYDROXYL * np.sin(half_angle))
    oxygens = np.tile([0, 0, bisector * np.sin(tilt)], (ARRANGEMENTS, 1))
    return np.stack([oxygens, middles + across, middles - across], axis=1)


def _is_water(clusters: Array) -> Array:
    """Whether the molecules `[..., atoms, 3]` touch and do not overlap."""
    atoms = np.arange(clusters.shape[-2])
    z = np.resize(WATERS, len(atoms))
    least = np.vectorize(CONTACTS.get)(z[:, None] + z)
    distances = lengths(clusters[..., :, None, :] - clusters[..., None, :, :])
    in_one_molecule = atoms[:, None] // 3 == atoms // 3
    distances[..., in_one_molecule] = np.inf
    keeps_clear = (distances > least).all(axis=(-1, -2))
    between_oxygens = distances[..., ::3, ::3]
    second_nearest = np.sort(between_oxygens, axis=-1)[..., 1]
    return keeps_clear & (second_nearest < TOUCHING).all(axis=-1)


CONSTRUCTIONS = [
    *series(cumulene, "The cumulene C{}H4, flat or twisted by 90°.", 5, 6, 7, 9, 11, 13),
    *series(dimethylpolyyne, "CH3–(C≡C){}–CH3, eclipsed or staggered.", 2, 3, 4, 5),
    *series(diformylpolyyne, "OHC–(C≡C){}–CHO, cis or trans.", 2, 3, 4, 5),
    *series(diphenylpolyyne, "Ph–(C≡C){}–Ph, flat or perpendicular.", 2, 3),
    *series(
        water_cluster, "Two clusters of {} waters, with the same distances at any cutoff.", 4, 8
    ),
    *series(polytypes, "{}, close packed as {} or cubic.", ("Ca", "hh"), ("La", "hchc")),
    *series(
        stacking_faults,
        "Two stacking faults in {}, {} layers apart or one more.",
        ("Mg", 3),
        ("Mg", 5),
        ("Pb", 3),
    ),
]
