"""What each axis lists, and the parts that its pairs are made of, at real bond lengths."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from app.geometry.graph import Array, Graph
from app.geometry.motion import MIRROR, rotated, rotation_about

H, C, N, O = 1, 6, 7, 8  # noqa: E741

Rng = np.random.Generator
Graphs = Sequence[Graph]  # the two of a pair


@dataclass(frozen=True)
class Construction:
    """How one pair of the suite is made.

    Attributes:
        name: Within its axis.
        about: One sentence that describes the pair.
        draw: Makes the two graphs, with random lengths and angles where those do not matter.
        group: Under which the two graphs differ.
        redraw: A variant whose edges a cutoff is likely to give, if those of `draw` are not.
    """

    name: str
    about: str
    draw: Callable[[Rng], Graphs]
    group: str = "O3"
    redraw: Callable[[Rng], Graphs] | None = None


def series(
    draw: Callable[..., Graphs],
    about: str,
    *choices: object,
    group: str = "O3",
    redraw: Callable[..., Graphs] | None = None,
) -> list[Construction]:
    """Make a construction for each choice of the arguments of `draw`.

    Args:
        draw: Takes a choice and then the random numbers. Its name starts the pair's name, which
            seeds those numbers, so renaming it changes the suite.
        about: A sentence with a `{}` for each argument.
        *choices: Each is one argument, or a tuple of them.
        group: Under which the two graphs differ.
        redraw: As in `Construction`, with the arguments of `draw`.
    """
    constructions = []
    for choice in choices:
        if not isinstance(choice, tuple):
            choice = (choice,)
        name = "_".join([draw.__name__, *map(str, choice)])
        variant = None
        if redraw is not None:
            variant = partial(redraw, *choice)
        constructions.append(
            Construction(name, about.format(*choice), partial(draw, *choice), group, variant)
        )
    return constructions


def bond(rng: Rng) -> float:
    """A random length in Å, between those of a double and a single bond of carbon."""
    return rng.uniform(1.35, 1.55)


def with_its_mirror_image(graph: Graph) -> Graphs:
    return graph, rotated(graph, MIRROR)


def carbons(pos: ArrayLike, closed: bool = False) -> Graph:
    """A chain of carbons through the points `[atoms, 3]` in Å, or a ring if it is `closed`."""
    size = len(np.asarray(pos))
    edges = [(i, i + 1) for i in range(size - 1)]
    if closed:
        edges.append((size - 1, 0))
    return Graph.from_arrays([C] * size, pos, edges)


def rod(size: int, spacing: float) -> Graph:
    """A straight chain of `size` carbons along z, `spacing` Å apart."""
    return carbons(np.outer(np.arange(size), [0, 0, spacing]))


def bent_chain(torsions: Sequence[float], length: float, angle: float) -> Graph:
    """A chain of carbons with equal bonds and angles.

    Args:
        torsions: Its dihedrals, in degrees. It has three atoms more than these.
        length: Of each bond, in Å.
        angle: Between successive bonds, in degrees.

    >>> bent_chain([0], 1.0, 90).pos.round(9).tolist()  # three sides of a square
    [[0.0, 0.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    frame = np.eye(3)  # its z axis is the latest bond
    bend = rotation_about([0, 1, 0], 180 - angle)
    steps = [np.zeros(3), np.array([0, 0, length])]
    for torsion in (0, *torsions):
        frame = frame @ rotation_about([0, 0, 1], torsion) @ bend
        steps.append(length * frame[:, 2])
    return carbons(np.cumsum(steps, axis=0))


def attached(graph: Graph, nodes: ArrayLike, bonds: ArrayLike, z: ArrayLike = H) -> Graph:
    """Add a new atom at the end of each bond.

    Args:
        graph: The structure so far.
        nodes: The atom from which each bond starts, `[bonds]`, or one atom for all.
        bonds: `[bonds, 3]`, in Å.
        z: The atomic number of each new atom, `[bonds]`, or one for all.
    """
    vectors: Array = np.reshape(bonds, (-1, 3))
    bases = np.broadcast_to(nodes, len(vectors))
    new_atoms = len(graph) + np.arange(len(vectors))
    return Graph.from_arrays(
        np.append(graph.z, np.broadcast_to(z, len(vectors))),
        np.vstack([graph.pos, graph.pos[bases] + vectors]),
        np.vstack([graph.edge_index.T, np.column_stack([bases, new_atoms])]),
    )


def hub(bonds: ArrayLike, reach: int, tips: ArrayLike, z: ArrayLike = H) -> Graph:
    """A centre with straight arms of carbons, of which some are one atom longer.

    The centre needs `reach` iterations to learn which arms are longer, and no atom does so earlier.

    Args:
        bonds: The step along each arm, `[arms, 3]` in Å.
        reach: The number of atoms in a longer arm.
        tips: The indices of the longer arms.
        z: The atomic number of the last atom of each longer arm, or one for all.
    """
    vectors = np.asarray(bonds)
    longer = np.asarray(tips)
    graph = carbons([(0, 0, 0)])
    ends = np.zeros(len(vectors), int)
    for _ in range(reach - 1):
        new_ends = len(graph) + np.arange(len(vectors))
        graph = attached(graph, ends, vectors, C)
        ends = new_ends
    return attached(graph, ends[longer], vectors[longer], z)


def centre(bonds: ArrayLike) -> Graph:
    """A carbon with a hydrogen at the end of each of the `bonds` `[bonds, 3]`, in Å."""
    return attached(carbons([(0, 0, 0)]), 0, bonds)
