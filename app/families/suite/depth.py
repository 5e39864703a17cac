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
    each,
    rod,
)
from app.families.suite.rotors import random_rotors
from app.geometry.graph import Array, Graph
from app.geometry.motion import rotation_about

UP = np.array([0.0, 0.0, 1.0])


def chain(size: int, rng: Rng) -> Graphs:
    return random_rotors((1, 1), size, (0, 180), rng)


def forks(size: int, rng: Rng) -> Graphs:
    fork = np.vstack([circle([0], 1.0, 0.4), circle([rng.uniform(95, 145)], 1.2, 0.6)])
    first = attached(rod(size, bond(rng)), 0, fork * (1, 1, -1), [H, O])
    turns = rng.uniform(20, 50), rng.uniform(100, 160)
    return [attached(first, size - 1, fork @ rotation_about(UP, t).T, [H, O]) for t in turns]


def spacing(hops: int, rng: Rng) -> Graphs:
    ring, outwards = _ring(2 * hops + 2, rng)
    return [attached(ring, nodes, 1.1 * outwards[nodes]) for nodes in ([0, hops], [0, hops + 1])]


def faces(hops: int, rng: Rng) -> Graphs:
    (ring, outwards), nodes = _ring(2 * hops, rng), [0, hops]
    bonds = [0.7 * outwards[nodes] + np.outer([0.85, side], UP) for side in (0.85, -0.85)]
    return [attached(ring, nodes, pair) for pair in bonds]


def stretches(hops: int, rng: Rng) -> Graphs:
    return _two_of_four(hops, (rng.uniform(1.35, 1.5), 0), rng)


def tilts(hops: int, rng: Rng) -> Graphs:
    [(outwards, up, _)] = circle([rng.uniform(45, 70)], 1.1)
    return _two_of_four(hops, (outwards, up), rng)


def torsions(between: int, rng: Rng) -> Graphs:
    twist, shape = rng.uniform(55, 75), (bond(rng), rng.uniform(108, 120))
    return [bent_chain([twist, *[180] * between, last], *shape) for last in (twist, -twist)]


def diastereomers(hops: int, rng: Rng) -> Graphs:
    zigzag = bent_chain([180] * hops, bond(rng), rng.uniform(108, 116))  # in the plane y = 0

    def with_centre(graph: Graph, node: int, hand: int) -> Graph:
        outwards = 2 * graph.pos[node] - graph.pos[node - 1] - graph.pos[node + 1]
        bonds = 0.4 * outwards + [(0, 0.9 * hand, 0), (0, -1.2 * hand, 0)]
        return attached(graph, node, bonds, [H, O])

    return [with_centre(with_centre(zigzag, 1, 1), hops + 1, hand) for hand in (1, -1)]


def _ring(size: int, rng: Rng) -> tuple[Graph, Array]:
    outwards = circle(np.arange(size) * 360 / size)
    return carbons(outwards * bond(rng) / (2 * np.sin(np.pi / size)), closed=True), outwards


def _two_of_four(hops: int, odd: tuple[float, float], rng: Rng) -> Graphs:
    """Four arms on a ring. Two are `odd` (outwards, up), and stand side by side or opposite."""
    (ring, outwards), nodes = _ring(4 * hops, rng), hops * np.arange(4)
    usual, unusual = 1.1 * outwards[nodes], odd[0] * outwards[nodes] + odd[1] * UP
    patterns = np.array([[1, 1, 0, 0], [1, 0, 1, 0]], bool)[:, :, None]
    return [attached(ring, nodes, np.where(is_odd, unusual, usual)) for is_odd in patterns]


CONSTRUCTIONS = [
    *each(chain, "A straight chain of {} whose ends lean to one side or to both.", *range(2, 14)),
    *each(forks, "Two rigid forks on a straight chain of {}, at two twists.", *range(2, 14)),
    *each(spacing, "Two arms on a ring, {} bonds apart or one more.", *range(2, 14)),
    *each(faces, "Two arms {} bonds apart, on one face of a ring or on both.", *range(2, 13)),
    *each(stretches, "Arms {} bonds apart on a ring; long ones adjoin or alternate.", *range(1, 9)),
    *each(tilts, "Arms {} bonds apart on a ring; tilted ones adjoin or alternate.", *range(1, 9)),
    *each(torsions, "Two gauche bonds of one hand or of both, with {} between.", *range(8)),
    *each(diastereomers, "Two stereocentres {} bonds apart, of one hand or both.", *range(1, 9)),
]
