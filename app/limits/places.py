"""Where a fit's error lies: on which elements, in which kinds of frame, along which motions."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from ase.data import chemical_symbols
from ase.formula import Formula
from scipy.linalg import orth

from app.files.targets import kind_of
from app.geometry.graph import Array, Graph, lengths
from app.geometry.internal import bonds
from app.limits.ladder import Ladder, Misses
from app.limits.result import Places, Share

MOTIONS = "stretching bonds", "bending angles", "twisting, puckering and moving whole molecules"
MOST_MOLECULES = 100


def places_of(ladder: Ladder, misses: Misses) -> Places:
    """Of the error in the forces. Without those, only the kinds of frame are known."""
    sample = ladder.sample
    kinds = np.array([kind_of(frame) or _formula(frame.graph) for frame in sample.frames])
    if not sample.has_forces:
        frames = len(kinds)
        return Places([], _shares(kinds, (misses.rows / ladder.design.weight)[:frames] ** 2), [])
    missed_forces = ladder.missed_forces(misses)
    squares = np.mean(np.concatenate(missed_forces) ** 2, axis=1)
    chosen = zip(sample.graphs, sample.chosen, strict=True)
    z = np.concatenate([graph.z[atoms] for graph, atoms in chosen])
    return Places(
        elements=_shares(np.take(chemical_symbols, z), squares),
        kinds=_shares(np.repeat(kinds, list(map(len, missed_forces))), squares),
        motions=_by_motion(sample.graphs, missed_forces),
    )


def _formula(graph: Graph) -> str:
    return Formula.from_list(np.take(chemical_symbols, graph.z).tolist()).format("hill")


def _shares(names: Array, squares: Array) -> list[Share]:
    """A single name says nothing."""
    distinct, number = np.unique(names, return_inverse=True)
    if len(distinct) == 1 or not squares.any():
        return []
    return _largest_first(distinct.tolist(), np.bincount(number, squares), np.bincount(number))


def _by_motion(graphs: Sequence[Graph], missed_forces: Sequence[Array]) -> list[Share]:
    """What forces along the bonds can explain, what those across the angles add, and the rest."""
    molecules = [
        (graph, misses.ravel())
        for graph, misses in zip(graphs, missed_forces, strict=True)
        if len(misses) == len(graph) and not graph.periodic
    ]
    if 2 * len(molecules) < len(graphs):
        return []
    squares = np.zeros(len(MOTIONS))
    components = 0
    for graph, misses in molecules[:: 1 + len(molecules) // MOST_MOLECULES]:
        molecule = bonds(graph)
        bonded = list(molecule.edges)
        across = [ends for centre in molecule for ends in combinations(molecule[centre], 2)]
        explained = [_explained(graph, pairs, misses) for pairs in (bonded, bonded + across)]
        squares += np.diff([0, *explained, misses @ misses]).clip(min=0)
        components += len(misses)
    if not squares.any():
        return []
    return _largest_first(MOTIONS, squares, components)


def _largest_first(names: Sequence[str], squares: Array, counts: Array | int) -> list[Share]:
    """From the sum of the squared misses under each name, and how many misses that is."""
    shares = (squares / squares.sum()).tolist()
    sizes = np.sqrt(squares / counts).tolist()
    return sorted(map(Share, names, shares, sizes), key=lambda each: -each.share)


def _explained(graph: Graph, pairs: list[tuple[int, int]], forces: Array) -> float:
    """The square of the part of `forces` `[atoms · 3]` that springs on these pairs can give."""
    if not pairs:
        return 0.0
    first, second = np.transpose(pairs)
    vectors = graph.pos[second] - graph.pos[first]
    springs = np.zeros((len(graph), 3, len(pairs)))
    springs[first, :, range(len(pairs))] = vectors / lengths(vectors)[:, None]
    springs[second, :, range(len(pairs))] = -vectors / lengths(vectors)[:, None]
    # Near a flat or straight centre, springs reach out of the plane only with huge constants.
    motions = orth(springs.reshape(-1, len(pairs)), rcond=0.1)
    return float(np.sum((forces @ motions) ** 2))
