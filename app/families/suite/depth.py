"""Two features some hops apart. Only an atom that hears both can tell how they are related."""

import numpy as np

from app.families.shapes import circle
from app.families.suite.construction import (
    Graphs,
    H,
    O,
    Rng,
    attached,
    bent_chain,
    bond,
    carbons,
    rod,
    series,
)
from app.families.suite.rotors import random_rotors
from app.geometry.graph import Array, Graph
from app.geometry.motion import rotation_about

UP = np.array([0.0, 0.0, 1.0])


def chain(size: int, rng: Rng) -> Graphs:
    return random_rotors((1, 1), size, (0, 180), rng)


def forks(size: int, rng: Rng) -> Graphs:
    hydrogen = circle([0], 1.0, 0.4)
    oxygen = circle([rng.uniform(95, 145)], 1.2, 0.6)
    fork = np.vstack([hydrogen, oxygen])
    with_lower_fork = attached(rod(size, bond(rng)), 0, fork * (1, 1, -1), [H, O])
    graphs = []
    for dihedral in (rng.uniform(20, 50), rng.uniform(100, 160)):
        upper_fork = fork @ rotation_about(UP, dihedral).T
        graphs.append(attached(with_lower_fork, size - 1, upper_fork, [H, O]))
    return graphs


def spacing(hops: int, rng: Rng) -> Graphs:
    ring, outwards = _ring(2 * hops + 2, rng)
    return [attached(ring, nodes, 1.1 * outwards[nodes]) for nodes in ([0, hops], [0, hops + 1])]


def faces(hops: int, rng: Rng) -> Graphs:
    ring, outwards = _ring(2 * hops, rng)
    nodes = [0, hops]
    graphs = []
    for heights in ([0.85, 0.85], [0.85, -0.85]):
        bonds = 0.7 * outwards[nodes] + np.outer(heights, UP)
        graphs.append(attached(ring, nodes, bonds))
    return graphs


def stretches(hops: int, rng: Rng) -> Graphs:
    return _two_of_four(hops, radius=rng.uniform(1.35, 1.5), height=0, rng=rng)


def tilts(hops: int, rng: Rng) -> Graphs:
    tilt = np.radians(rng.uniform(45, 70))
    return _two_of_four(hops, radius=1.1 * np.cos(tilt), height=1.1 * np.sin(tilt), rng=rng)


def torsions(between: int, rng: Rng) -> Graphs:
    gauche = rng.uniform(55, 75)
    length = bond(rng)
    angle = rng.uniform(108, 120)
    straight = [180] * between
    return [bent_chain([gauche, *straight, last], length, angle) for last in (gauche, -gauche)]


def diastereomers(hops: int, rng: Rng) -> Graphs:
    zigzag = bent_chain([180] * hops, bond(rng), rng.uniform(108, 116))  # in the plane y = 0
    with_first = _with_stereocentre(zigzag, 1, handedness=1)
    return [_with_stereocentre(with_first, hops + 1, handedness) for handedness in (1, -1)]


def _with_stereocentre(zigzag: Graph, node: int, handedness: int) -> Graph:
    """Put H and O on the two sides of the chain's plane. `handedness` is 1 or −1."""
    outwards = 2 * zigzag.pos[node] - zigzag.pos[node - 1] - zigzag.pos[node + 1]
    bonds = 0.4 * outwards + [(0, 0.9 * handedness, 0), (0, -1.2 * handedness, 0)]
    return attached(zigzag, node, bonds, [H, O])


def _ring(size: int, rng: Rng) -> tuple[Graph, Array]:
    """A flat ring of carbons, and the unit vectors `[size, 3]` from its centre to them."""
    outwards = circle(np.arange(size) * 360 / size)
    pos = outwards * bond(rng) / (2 * np.sin(np.pi / size))
    return carbons(pos, closed=True), outwards


def _two_of_four(hops: int, radius: float, height: float, rng: Rng) -> Graphs:
    """Four arms on a ring. Two are unusual, and stand side by side or opposite.

    An unusual arm goes `radius` Å outwards and `height` Å up.
    """
    ring, outwards = _ring(4 * hops, rng)
    nodes = hops * np.arange(4)
    graphs = []
    for unusual in ([0, 1], [0, 2]):
        bonds = 1.1 * outwards[nodes]
        bonds[unusual] = radius * outwards[nodes[unusual]] + height * UP
        graphs.append(attached(ring, nodes, bonds))
    return graphs


CONSTRUCTIONS = [
    *series(chain, "A straight chain of {} whose ends lean to one side or to both.", *range(2, 14)),
    *series(forks, "Two rigid forks on a straight chain of {}, at two twists.", *range(2, 14)),
    *series(spacing, "Two arms on a ring, {} bonds apart or one more.", *range(2, 14)),
    *series(faces, "Two arms {} bonds apart, on one face of a ring or on both.", *range(2, 13)),
    *series(
        stretches, "Arms {} bonds apart on a ring; long ones adjoin or alternate.", *range(1, 9)
    ),
    *series(tilts, "Arms {} bonds apart on a ring; tilted ones adjoin or alternate.", *range(1, 9)),
    *series(torsions, "Two gauche bonds of one hand or of both, with {} between.", *range(8)),
    *series(diastereomers, "Two stereocentres {} bonds apart, of one hand or both.", *range(1, 9)),
]
