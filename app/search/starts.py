"""Where an optimisation begins: two small graphs, often with a symmetry that it then keeps.

The chances and sizes in this file only steer where the search looks. None decides a finding.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.linalg import block_diag, null_space

from app.geometry.graph import Array, Graph, lengths
from app.geometry.motion import MIRROR, displaced, rotated, rotation_about

ELEMENTS = (1, 6, 7, 8)
MAX_FOLD = 7
Z_AXIS = np.array([0, 0, 1.0])
# How the second graph of a start is made from the first, with the chance of each way.
CHANGES = {"shaken": 0.25, "moved": 0.2, "rotated": 0.35, "unlike": 0.2}


@dataclass(frozen=True)
class Shape:
    """A graph whose atoms may move by any mixture of `moves`, which is `[moves, nodes, 3]`."""

    graph: Graph
    moves: Array

    @classmethod
    def free(cls, graph: Graph) -> "Shape":
        """With a move for each coordinate."""
        return cls(graph, np.eye(graph.pos.size).reshape(-1, len(graph), 3))

    @classmethod
    def fixed(cls, graph: Graph) -> "Shape":
        """With no move."""
        return cls(graph, np.empty((0, len(graph), 3)))

    def positions(self, mixtures: Array) -> Array:
        """From how far each move is made, `[..., moves]`, to positions `[..., nodes, 3]` in Å."""
        return self.graph.pos + np.tensordot(mixtures, self.moves, 1)

    def moved(self, mixture: Array) -> Graph:
        """The graph after the moves `[moves]`, with the edges that it had."""
        return replace(self.graph, pos=self.positions(mixture))

    def shaken(self, size: float, rng: np.random.Generator) -> "Shape":
        """After making each move by a random amount of about `size` Å."""
        mixture = rng.normal(scale=size, size=len(self.moves))
        return replace(self, graph=self.moved(mixture))


@dataclass(frozen=True)
class Start:
    """Two graphs to optimise.

    Attributes:
        alike: Whether they differ in their distances alone. The optimisation must then keep those
            apart.
    """

    first: Shape
    second: Shape
    alike: bool = True


def random_start(size: int, bond: float, sees_handedness: bool, rng: np.random.Generator) -> Start:
    """Draw a graph, and a changed copy of it.

    Args:
        size: The number of atoms.
        bond: The typical length of an edge, in Å.
        sees_handedness: Whether a mirror image is a different structure to the model.
        rng: The search's random numbers.
    """
    shape, orbits = _random_shape(size, bond, rng)
    graph = shape.graph
    orbit = orbits[rng.integers(len(orbits))]
    in_orbit = np.isin(np.arange(size), orbit)
    change = rng.choice(list(CHANGES), p=list(CHANGES.values()))

    if change == "shaken":  # all atoms
        return Start(shape, shape.shaken(0.3 * bond, rng))
    if change == "moved":  # one orbit
        step = shape.shaken(0.5 * bond, rng).graph.pos - graph.pos
        moved = displaced(graph, step * in_orbit[:, None])
        return Start(shape, Shape(moved, shape.moves))
    if change == "rotated":  # one orbit, by up to half of its period
        rotation = rotation_about(Z_AXIS, rng.uniform(90, 180) / len(orbit))
        pos = np.where(in_orbit[:, None], graph.pos @ rotation.T, graph.pos)
        return Start(shape, Shape(replace(graph, pos=pos), shape.moves))

    shuffled = replace(graph, z=rng.permutation(graph.z))
    substituted = replace(graph, z=np.where(in_orbit, rng.choice(ELEMENTS), graph.z))
    unrelated, _ = _random_shape(size + int(rng.integers(2)), bond, rng)
    partners = [Shape(shuffled, shape.moves), Shape(substituted, shape.moves), unrelated]
    if sees_handedness:
        partners.append(Shape(rotated(graph, MIRROR), shape.moves @ MIRROR))
    return Start(shape, partners[rng.integers(len(partners))], alike=False)


class _GrowingTree:
    """A tree that grows from an atom at the origin, by one orbit at a time.

    An orbit is a set of atoms that the symmetry maps onto each other. They move together.
    """

    def __init__(self, bond: float, moves_of_root: Array) -> None:
        self.bond = bond
        self.pos = [np.zeros(3)]
        self.edges: list[tuple[int, int]] = []
        self.orbits = [np.array([0])]
        self.moves = [moves_of_root]

    def add_orbit(self, parents: Array, directions: Array, stretch: float, moves: Array) -> None:
        """Add an atom along each of the `directions` `[atoms, 3]`.

        Args:
            parents: The atoms to which they are bonded, which are taken in turn.
            directions: Of any length.
            stretch: The length of the new bonds, over the typical one.
            moves: Those that keep the symmetry, `[moves, atoms, 3]`.
        """
        atoms = len(self.pos) + np.arange(len(directions))
        parents = np.resize(parents, len(atoms))
        for atom, parent, direction in zip(atoms, parents, directions, strict=True):
            self.pos.append(self.pos[parent] + direction * self.bond * stretch / lengths(direction))
            self.edges.append((parent, int(atom)))
        self.orbits.append(atoms)
        self.moves.append(moves)

    def all_moves(self) -> Array:
        """`[moves, atoms, 3]`, where each move leaves the other orbits in place."""
        blocks = [moves.reshape(len(moves), 3 * moves.shape[1]) for moves in self.moves]
        return block_diag(*blocks).reshape(-1, len(self.pos), 3)


def _random_shape(size: int, bond: float, rng: np.random.Generator) -> tuple[Shape, list[Array]]:
    """A backbone that a symmetry keeps in place, and on it the orbits of further atoms.

    One stray atom may break the symmetry, so that it holds for a part of the graph only.

    Returns:
        The shape, and the atoms of each orbit.
    """
    symmetry = _random_symmetry(size, rng)
    fold = len(symmetry)
    full_orbits = 0
    generator = symmetry[0]
    if fold > 1:
        full_orbits = int(rng.integers(1, (size - 1) // fold + 1))
        generator = symmetry[1]
    backbone = size - full_orbits * fold
    operations_by_orbit = [symmetry] * full_orbits
    if full_orbits > 0 and backbone > 1 and rng.random() < 0.3:
        backbone -= 1
        operations_by_orbit.append(symmetry[:1])  # the stray atom

    # The backbone lies on the axis, in the mirror plane, or anywhere: `[1, 2 or 3, 3]`.
    fixed_directions = null_space(generator - np.eye(3), rcond=1e-9).T
    backbone_moves = fixed_directions[:, None]
    tree = _GrowingTree(bond, backbone_moves)
    for atom in range(1, backbone):
        stretch = rng.uniform(0.85, 1.15)
        if len(fixed_directions) < 2:
            direction = Z_AXIS
            parents = tree.orbits[atom - 1]
        else:
            direction = rng.normal(size=len(fixed_directions)) @ fixed_directions
            parents = tree.orbits[rng.integers(atom)]
        tree.add_orbit(parents, direction[None], stretch, backbone_moves)

    ends = rng.permutation([0, backbone - 1])  # where something new is seen from farthest away
    for number, operations in enumerate(operations_by_orbit):
        stretch = rng.uniform(0.85, 1.15)
        if number < len(ends) and rng.random() < 0.8:
            parents = tree.orbits[ends[number]]
        else:
            parents = tree.orbits[rng.integers(len(tree.orbits))]
        direction = rng.normal(size=3) * (1, 1, 0.5)  # rather away from the axis
        tree.add_orbit(parents, operations @ direction, stretch, operations.transpose(2, 0, 1))

    edges = tree.edges
    if rng.random() < 0.15:
        edges = list(combinations(range(size), 2))
    elements = rng.choice(ELEMENTS, rng.integers(1, 4), replace=False)
    z = np.concatenate([np.full(len(orbit), rng.choice(elements)) for orbit in tree.orbits])
    return Shape(Graph.from_arrays(z, tree.pos, edges), tree.all_moves()), tree.orbits


def _random_symmetry(size: int, rng: np.random.Generator) -> Array:
    """The powers `[fold, 3, 3]` of a rotation about z, of a reflection, or of the identity."""
    if size < 3 or rng.random() < 0.3:
        return np.eye(3)[None]
    if rng.random() < 0.1:
        return np.stack([np.eye(3), MIRROR])
    folds = np.arange(2, min(size - 1, MAX_FOLD) + 1)
    chances = np.where(2 * folds < size, 3.0, 1.0)  # more where two orbits fit
    fold = rng.choice(folds, p=chances / chances.sum())
    return np.stack([rotation_about(Z_AXIS, 360 * n / fold) for n in range(fold)])
