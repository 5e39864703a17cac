"""Where an optimisation begins: two small graphs, often with a symmetry that it then keeps."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.linalg import block_diag, null_space

from app.geometry.graph import Array, Graph, lengths
from app.geometry.motion import MIRROR, displaced, rotated, rotation_about

TYPES = (1, 6, 7, 8)
MAX_FOLD = 7


@dataclass(frozen=True)
class Shape:
    """A graph whose atoms may move by any mixture of `moves`, which is `[moves, nodes, 3]`."""

    graph: Graph
    moves: Array

    @classmethod
    def free(cls, graph: Graph) -> "Shape":
        return cls(graph, np.eye(graph.pos.size).reshape(-1, len(graph), 3))

    @classmethod
    def fixed(cls, graph: Graph) -> "Shape":
        return cls(graph, np.empty((0, len(graph), 3)))

    def positions(self, mixtures: Array) -> Array:
        return self.graph.pos + np.tensordot(mixtures, self.moves, 1)

    def shaken(self, size: float, rng: np.random.Generator) -> "Shape":
        pos = self.positions(rng.normal(scale=size, size=len(self.moves)))
        return replace(self, graph=replace(self.graph, pos=pos))


@dataclass(frozen=True)
class Start:
    first: Shape
    second: Shape
    alike: bool = True  # in all but their distances, so the optimisation must keep those apart


def random_start(size: int, bond: float, sees_hands: bool, rng: np.random.Generator) -> Start:
    """A graph of `size` atoms with bonds of about `bond`, and a changed copy."""
    shape, orbits = _random_shape(size, bond, rng)
    graph, some = shape.graph, orbits[rng.integers(len(orbits))]
    is_chosen = np.isin(np.arange(size), some)
    match rng.choice(["shaken", "moved", "turned", "other"], p=[0.25, 0.2, 0.35, 0.2]):
        case "shaken":
            return Start(shape, shape.shaken(0.3 * bond, rng))
        case "moved":
            step = shape.shaken(0.5 * bond, rng).graph.pos - graph.pos
            return Start(shape, replace(shape, graph=displaced(graph, step * is_chosen[:, None])))
        case "turned":
            turn = rotation_about([0, 0, 1], rng.uniform(90, 180) / len(some))
            pos = np.where(is_chosen[:, None], graph.pos @ turn.T, graph.pos)
            return Start(shape, replace(shape, graph=replace(graph, pos=pos)))
    others = [
        replace(shape, graph=replace(graph, z=rng.permutation(graph.z))),
        replace(shape, graph=replace(graph, z=np.where(is_chosen, rng.choice(TYPES), graph.z))),
        _random_shape(size + int(rng.integers(2)), bond, rng)[0],
        *[Shape(rotated(graph, MIRROR), shape.moves @ MIRROR)] * sees_hands,
    ]
    return Start(shape, others[rng.integers(len(others))], alike=False)


def _random_shape(size: int, bond: float, rng: np.random.Generator) -> tuple[Shape, list[Array]]:
    """A backbone that a symmetry keeps in place, and on it the orbits of further atoms.

    Single atoms may break the symmetry, so that it holds for a part of the graph only.
    """
    powers = _random_symmetry(size, rng)
    kept = null_space(powers[1 % len(powers)] - np.eye(3), rcond=1e-9).T
    pos, orbits, moves = [np.zeros(3)], [np.array([0])], [kept[:, None]]
    edges: list[tuple[int, int]] = []
    copies = int(rng.integers(1, (size - 1) // len(powers) + 1)) if len(powers) > 1 else 0
    singles = size - copies * len(powers)
    strays = int(copies > 0 and singles > 1 and rng.random() < 0.3)
    backbone = singles - strays

    def grow(parents: Array, steps: Array, own_moves: Array) -> None:
        new = len(pos) + np.arange(len(steps))
        for node, parent, step in zip(new, np.resize(parents, len(new)), steps, strict=True):
            pos.append(pos[parent] + step * bond * scale / lengths(step))
            edges.append((parent, int(node)))
        orbits.append(new)
        moves.append(own_moves)

    for node in range(1, backbone):
        scale, is_straight = rng.uniform(0.85, 1.15), len(kept) < 2
        step = np.array([0, 0, 1.0]) if is_straight else rng.normal(size=len(kept)) @ kept
        grow(orbits[node - 1 if is_straight else rng.integers(node)], step[None], kept[:, None])
    ends = rng.permutation([0, backbone - 1])  # where something new is seen from farthest away
    for number, turns in enumerate([powers] * copies + [powers[:1]] * strays):
        scale, takes_an_end = rng.uniform(0.85, 1.15), number < 2 and rng.random() < 0.8
        parents = orbits[ends[number] if takes_an_end else rng.integers(len(orbits))]
        grow(parents, turns @ (rng.normal(size=3) * (1, 1, 0.5)), turns.transpose(2, 0, 1))
    if rng.random() < 0.15:
        edges = list(combinations(range(size), 2))
    palette = rng.choice(TYPES, rng.integers(1, 4), replace=False)
    z = np.concatenate([np.full(len(orbit), rng.choice(palette)) for orbit in orbits])
    flat = block_diag(*(own.reshape(len(own), 3 * own.shape[1]) for own in moves))
    return Shape(Graph.from_arrays(z, pos, edges), flat.reshape(-1, size, 3)), orbits


def _random_symmetry(size: int, rng: np.random.Generator) -> Array:
    """The powers of a rotation about z, of a reflection, or of the identity."""
    if size < 3 or rng.random() < 0.3:
        return np.eye(3)[None]
    if rng.random() < 0.1:
        return np.stack([np.eye(3), MIRROR])
    folds = np.arange(2, min(size - 1, MAX_FOLD) + 1)
    chances = np.where(2 * folds < size, 3.0, 1.0)  # more where two orbits fit
    fold = rng.choice(folds, p=chances / chances.sum())
    return np.stack([rotation_about([0, 0, 1], 360 * n / fold) for n in range(fold)])
