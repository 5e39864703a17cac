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
    name: str
    about: str
    draw: Callable[[Rng], Graphs]  # with random lengths and angles where they do not matter
    group: str = "O3"  # under which the two graphs differ
    redraw: Callable[[Rng], Graphs] | None = None  # likely to be a radius graph, if `draw` is not


def each(
    draw: Callable[..., Graphs],
    about: str,
    *choices: object,
    group: str = "O3",
    redraw: Callable[..., Graphs] | None = None,
) -> list[Construction]:
    """A construction for each choice of the arguments of `draw`, which also fill in `about`."""
    listed = [choice if isinstance(choice, tuple) else (choice,) for choice in choices]
    return [
        Construction(
            "_".join([draw.__name__, *map(str, values)]),
            about.format(*values),
            partial(draw, *values),
            group,
            partial(redraw, *values) if redraw else None,
        )
        for values in listed
    ]


def bond(rng: Rng) -> float:
    return rng.uniform(1.35, 1.55)


def with_its_mirror_image(graph: Graph) -> Graphs:
    return graph, rotated(graph, MIRROR)


def carbons(pos: ArrayLike, closed: bool = False) -> Graph:
    """A chain through these points, or a ring."""
    size = len(np.asarray(pos))
    edges = [(i, (i + 1) % size) for i in range(size if closed else size - 1)]
    return Graph.from_arrays([C] * size, pos, edges)


def rod(size: int, spacing: float) -> Graph:
    """A straight chain along z."""
    return carbons(np.outer(np.arange(size), [0, 0, spacing]))


def bent_chain(torsions: Sequence[float], length: float, angle: float) -> Graph:
    """A chain with equal bonds and angles, and these torsions in degrees.

    >>> bent_chain([0], 1.0, 90).pos.round(9).tolist()  # three sides of a square
    [[0.0, 0.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    frame, steps = np.eye(3), [np.zeros(3), np.array([0, 0, length])]
    for torsion in (0, *torsions):
        frame = frame @ rotation_about([0, 0, 1], torsion) @ rotation_about([0, 1, 0], 180 - angle)
        steps.append(length * frame[:, 2])
    return carbons(np.cumsum(steps, axis=0))


def attached(graph: Graph, nodes: ArrayLike, bonds: ArrayLike, z: ArrayLike = H) -> Graph:
    """With a new atom at the end of each of the vectors `bonds`, which start from `nodes`."""
    vectors: Array = np.reshape(bonds, (-1, 3))
    bases, new = np.broadcast_to(nodes, len(vectors)), len(graph) + np.arange(len(vectors))
    return Graph.from_arrays(
        np.append(graph.z, np.broadcast_to(z, len(vectors))),
        np.vstack([graph.pos, graph.pos[bases] + vectors]),
        np.vstack([graph.edge_index.T, np.column_stack([bases, new])]),
    )


def hub(bonds: ArrayLike, reach: int, tips: ArrayLike, z: ArrayLike = H) -> Graph:
    """Straight arms of `reach` − 1 atoms along `bonds`. Those in `tips` get one atom more.

    The centre learns which arms those are at iteration `reach`, and no atom does earlier.
    """
    vectors, chosen = np.asarray(bonds), np.asarray(tips)
    graph, ends = carbons([(0, 0, 0)]), np.zeros(len(vectors), int)
    for _ in range(reach - 1):
        graph, ends = attached(graph, ends, vectors, C), len(graph) + np.arange(len(vectors))
    return attached(graph, ends[chosen], vectors[chosen], z)


def centre(bonds: ArrayLike) -> Graph:
    return attached(carbons([(0, 0, 0)]), 0, bonds)
