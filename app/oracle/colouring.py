"""Where two graphs differ: the colours of their nodes, and the nodes that stand out."""

from itertools import islice

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import numbered
from app.oracle.colours.joint import JointGraph
from app.oracle.refinements.gwl import gwl_colours
from app.oracle.refinements.igwl import igwl
from app.oracle.refinements.wl import wl
from app.oracle.verdicts import PairVerdicts

DEEP_COLOURS_UP_TO = 400  # nodes; a larger picture is no clearer for its deeper colours


def strongest(verdicts: PairVerdicts) -> str:
    """Of the tests that colour nodes hop by hop."""
    return "gwl" if verdicts.joint.has_positions else "wl"


def colouring(verdicts: PairVerdicts, fallback_depth: int) -> tuple[Array, int]:
    """The colours of both graphs' nodes, at the iteration that separates them if one does."""
    joint, depth = verdicts.joint, verdicts.iterations[strongest(verdicts)]
    if depth is None:
        depth = fallback_depth if joint.size <= DEEP_COLOURS_UP_TO else 1
    if verdicts.alignment is None:
        return colours_at(joint, depth), depth
    # Rounding may have flipped edges, so the second graph takes the colours of the first.
    colours = colours_at(JointGraph(joint.graphs[:1], joint.group, joint.tolerance), depth)
    return np.append(colours, colours[np.argsort(verdicts.alignment.mapping)]), depth


def colours_at(joint: JointGraph, depth: int) -> Array:
    if not joint.has_positions:
        return list(islice(wl(joint), depth + 1))[-1]
    if depth <= 1:  # up to here IGWL is the same test, and faster
        return list(islice(igwl(joint), depth + 1))[-1]
    return gwl_colours(joint, depth, joint.distance_classes)


def differing_atoms(verdicts: PairVerdicts) -> list[list[int]] | None:
    """The atoms whose colour is commoner in their own graph, when the graphs first differ."""
    iteration, joint = verdicts.iterations[strongest(verdicts)], verdicts.joint
    if iteration is None:
        return None
    kept = (run[iteration] for run in joint.history.values() if len(run) > iteration)
    separating = (colours for colours in kept if np.not_equal(*joint.graph_colours(colours)))
    colours = next(separating, None)
    if colours is None:
        colours = colours_at(joint, iteration)
    return surplus_nodes(colours, int(joint.offsets[1]))


def surplus_nodes(colours: Array, first_size: int) -> list[list[int]]:
    """For each of two graphs, the nodes whose colour it has more often than the other.

    >>> surplus_nodes(np.array([5, 5, 7, 5, 7, 7]), first_size=3)
    [[0, 1], [1, 2]]
    """
    first, second = np.split(numbered(colours), [first_size])
    surplus = np.bincount(first, minlength=len(colours)) - np.bincount(second, None, len(colours))
    return [
        np.flatnonzero(surplus[first] > 0).tolist(),
        np.flatnonzero(surplus[second] < 0).tolist(),
    ]
