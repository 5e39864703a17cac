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


def colouring(verdicts: PairVerdicts, fallback_depth: int) -> tuple[Array, int]:
    """Colour the nodes of a pair for a picture, at the iteration that separates the graphs.

    Args:
        verdicts: Those on the pair.
        fallback_depth: The iteration to take if none separates them. Large graphs take 1.

    Returns:
        The colours `[nodes]` of the first graph and then the second, and the iteration.
    """
    joint = verdicts.joint
    depth = _strongest_verdict(verdicts)
    if depth is None:
        depth = fallback_depth
        if joint.size > DEEP_COLOURS_UP_TO:
            depth = 1
    if verdicts.alignment is None:
        return _colours_at(joint, depth), depth
    # Rounding may have flipped edges, so the second graph takes the colours of the first.
    first_alone = JointGraph(joint.graphs[:1], joint.group, joint.tolerance)
    first_colours = _colours_at(first_alone, depth)
    second_colours = first_colours[np.argsort(verdicts.alignment.mapping)]
    return np.append(first_colours, second_colours), depth


def differing_atoms(verdicts: PairVerdicts) -> list[list[int]] | None:
    """Find the atoms whose colour is commoner in their own graph, when the graphs first differ.

    Returns:
        A list for each graph, counted from 0. None if no iteration separates the graphs.
    """
    iteration = _strongest_verdict(verdicts)
    if iteration is None:
        return None
    joint = verdicts.joint
    first_size = int(joint.offsets[1])
    for history in joint.history.values():  # a cheaper test may have such colours already
        if len(history) > iteration and joint.separates_pair(history[iteration]):
            return surplus_nodes(history[iteration], first_size)
    return surplus_nodes(_colours_at(joint, iteration), first_size)


def surplus_nodes(colours: Array, first_size: int) -> list[list[int]]:
    """For each of two graphs, the nodes whose colour it has more often than the other.

    Args:
        colours: `[nodes]`, of the first graph and then the second.
        first_size: The number of nodes in the first.

    >>> surplus_nodes(np.array([5, 5, 7, 5, 7, 7]), first_size=3)
    [[0, 1], [1, 2]]
    """
    first, second = np.split(numbered(colours), [first_size])
    first_counts = np.bincount(first, minlength=len(colours))
    second_counts = np.bincount(second, minlength=len(colours))
    surplus = first_counts - second_counts
    in_first = np.flatnonzero(surplus[first] > 0)
    in_second = np.flatnonzero(surplus[second] < 0)
    return [in_first.tolist(), in_second.tolist()]


def _strongest_verdict(verdicts: PairVerdicts) -> int | None:
    """The verdict of the strongest test that colours nodes hop by hop."""
    if verdicts.joint.has_positions:
        return verdicts.iterations["gwl"]
    return verdicts.iterations["wl"]


def _colours_at(joint: JointGraph, depth: int) -> Array:
    if not joint.has_positions:
        iterations = wl(joint)
    elif depth <= 1:  # up to here IGWL is the same test, and faster
        iterations = igwl(joint)
    else:
        return gwl_colours(joint, depth, joint.distance_classes)
    return list(islice(iterations, depth + 1))[-1]
