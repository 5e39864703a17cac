"""The frames of a data set that are one structure, moved or relabelled."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from app.geometry.graph import Array, Graph, lengths
from app.geometry.neighbours import connect
from app.oracle.colours.closeness import PROFILE_SIZE, profile
from app.oracle.matching.congruence import leaders
from app.oracle.matching.isomorphism import isomorphism


def first_copies(
    graphs: Sequence[Graph],
    cutoff: float,
    group: str,
    tolerance: float,
    advance: Callable[[int], None],
) -> Array:
    """For each frame, the first frame that it repeats. No edge at the cutoff can split two."""

    @lru_cache(maxsize=256)
    def prepared(frame: int) -> Graph:
        graph = graphs[frame]
        return connect(graph, cutoff) if graph.periodic else replace(graph, cutoff=cutoff)

    def congruent(frame: int, leader: int) -> bool:
        return isomorphism(prepared(frame), prepared(leader), group, tolerance) is not None

    profiles = np.empty((len(graphs), PROFILE_SIZE))
    for frame, graph in enumerate(graphs):
        profiles[frame] = _periodic_profile(prepared(frame)) if graph.periodic else _profile(graph)
        advance(1)
    formulas = np.array([hash((len(g.lattice), np.sort(g.z).tobytes())) for g in graphs])
    return leaders(formulas, profiles, 2 * tolerance, congruent)


def _profile(graph: Graph) -> Array:
    return profile(lengths(graph.pos - graph.pos.sum(axis=0) / len(graph)))


def _periodic_profile(graph: Graph) -> Array:
    """The cell's lengths and the shortest distances, padded with the cutoff."""
    shortest = np.full(16 * len(graph), graph.cutoff)
    distances = np.sort(graph.edge_lengths())[: len(shortest)]
    shortest[: len(distances)] = distances
    return np.append(profile(lengths(graph.lattice), 3), profile(shortest, PROFILE_SIZE - 3))
