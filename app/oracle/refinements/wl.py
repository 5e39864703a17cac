"""The Weisfeiler-Leman test, which sees types and edges but no geometry."""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, until_stable
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps


@until_stable
def wl(joint: JointGraph) -> Iterator[Array]:
    """Node colours at iterations 0, 1, …:  c_i ← (c_i, {{c_j}})."""
    return _iterations(joint)


def wl_by_graph(joint: JointGraph) -> Steps:
    """Graph colours that do not depend on which other graphs share `joint`.

    A graph's colour freezes one iteration after its own partition of nodes has become stable.
    """
    steps: list[Array] = []
    known, active = np.zeros(len(joint.graphs), int), np.ones(len(joint.graphs), bool)
    for colours in _iterations(joint):
        latest = joint.graph_colours(colours)
        steps.append(np.where(active, latest, steps[-1]) if steps else latest)
        one_of_each = np.unique(combine(joint.graph_of, colours), return_index=True)[1]
        counts = np.bincount(joint.graph_of[one_of_each])
        active, known = active & (counts > known), counts
        if not active.any():
            break
    return np.array(steps)


def _iterations(joint: JointGraph) -> Iterator[Array]:
    colours = combine(joint.z)
    while True:
        yield colours
        colours = combine(colours, joint.gather(combine(colours)[joint.neighbour]))
