"""The colours to draw a pair with."""

from itertools import islice

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.joint import JointGraph
from app.oracle.refinements.gwl import gwl_colours
from app.oracle.refinements.igwl import igwl
from app.oracle.refinements.wl import wl
from app.oracle.verdicts import Verdicts

DEEP_COLOURS_UP_TO = 400  # nodes; a larger picture is no clearer for its deeper colours


def strongest(verdicts: Verdicts) -> str:
    """Of the tests that colour nodes hop by hop."""
    return "gwl" if verdicts.joint.has_positions else "wl"


def colouring(verdicts: Verdicts, fallback_depth: int) -> tuple[Array, int]:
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
