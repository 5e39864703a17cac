"""Invariant GWL: each node sees the orbit of its whole neighbourhood.

The geometry is aligned once. Every node's neighbours get the slots of a congruent leader's, and
the iterations then work on integers alone.
"""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, multisets, until_stable
from app.oracle.colours.joint import JointGraph
from app.oracle.refinements.stars import aligned_stars


@until_stable
def igwl(joint: JointGraph) -> Iterator[Array]:
    """Node colours at iterations 0, 1, …:  c_i ← (c_i, orbit of (v_i, {{(c_j, v_j, x_ij)}}))."""
    colours = combine(joint.z)
    yield colours
    stars = aligned_stars(joint)
    leader_of = stars.leader_of
    seatings = [
        stars.symmetries[leader][:, slots[1:]]
        for leader, slots in zip(leader_of.tolist(), stars.slots, strict=True)
    ]
    # A view is one of the symmetric ways to seat a node's neighbours; the orbit is all views.
    viewer = np.repeat(np.arange(joint.size), [len(views) for views in seatings])
    view = np.repeat(np.arange(len(viewer)), joint.degree[viewer])
    slot = np.concatenate([views.ravel() for views in seatings])
    seated = np.concatenate([stars.nodes[node][1:] for node in viewer.tolist()])
    while True:
        views = multisets(combine(slot, colours[seated]), view, len(viewer))
        colours = combine(colours, leader_of, multisets(combine(views), viewer, joint.size))
        yield colours
