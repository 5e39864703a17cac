"""Invariant GWL: each node sees the orbit of its whole first neighbour shell.

The geometry is aligned once. Every node's neighbours get the slots of a congruent leader's, and
the iterations then work on integers alone.
"""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, multisets, until_stable
from app.oracle.colours.joint import JointGraph
from app.oracle.refinements.shells import aligned_shells


@until_stable
def igwl(joint: JointGraph) -> Iterator[Array]:
    """Node colours at iterations 0, 1, …:  c_i ← (c_i, orbit of (v_i, {{(c_j, v_j, x_ij)}}))."""
    colours = combine(joint.z)
    yield colours

    # A view is one of the symmetric ways to put a node's neighbours in slots. The orbit is all.
    shells = aligned_shells(joint)
    views_by_node = []  # each is [views, neighbours]
    for leader, slots in zip(shells.leader_of.tolist(), shells.slots, strict=True):
        views_by_node.append(shells.symmetries[leader][:, slots[1:]])
    node_of_view = np.repeat(np.arange(joint.size), [len(views) for views in views_by_node])

    # These three have an entry for each neighbour in each view.
    view = np.repeat(np.arange(len(node_of_view)), joint.degree[node_of_view])
    slot = np.concatenate([views.ravel() for views in views_by_node])
    neighbour = np.concatenate([shells.nodes[node][1:] for node in node_of_view.tolist()])
    while True:
        view_colours = multisets(combine(slot, colours[neighbour]), view, len(node_of_view))
        orbits = multisets(combine(view_colours), node_of_view, joint.size)
        colours = combine(colours, shells.leader_of, orbits)
        yield colours
