"""Invariant GWL: each node sees the orbit of its whole neighbourhood.

The geometry is aligned once. Every node's neighbours get the slots of a congruent leader's, and
the iterations then work on integers alone.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.closeness import profile
from app.oracle.colours.hashing import combine, multisets, until_stable
from app.oracle.colours.joint import JointGraph
from app.oracle.matching.alignment import alignments
from app.oracle.matching.cloud import Cloud
from app.oracle.matching.congruence import leaders


@until_stable
def igwl(joint: JointGraph) -> Iterator[Array]:
    """Node colours at iterations 0, 1, …:  c_i ← (c_i, orbit of (v_i, {{(c_j, v_j, x_ij)}}))."""
    colours = combine(joint.z)
    yield colours
    leader_of, seatings = _seat_neighbours(joint)
    # A view is one of the symmetric ways to seat a node's neighbours; the orbit is all views.
    viewer = np.repeat(np.arange(joint.size), [len(views) for views in seatings])
    view = np.repeat(np.arange(len(viewer)), joint.degree[viewer])
    slot = np.concatenate([views.ravel() for views in seatings])
    seated = np.concatenate([joint.neighbour[_edges(joint, node)] for node in viewer.tolist()])
    while True:
        views = multisets(combine(slot, colours[seated]), view, len(viewer))
        colours = combine(colours, leader_of, multisets(combine(views), viewer, joint.size))
        yield colours


def _seat_neighbours(joint: JointGraph) -> tuple[Array, list[Array]]:
    """Each node's leader, and the slots `[views, neighbours]` that its neighbours take there."""
    stars = [_star(joint, node) for node in range(joint.size)]
    onto_leader = [np.arange(len(star)) for star in stars]

    def congruent(node: int, leader: int) -> bool:
        fit = next(alignments(stars[node], stars[leader], joint.group, joint.tolerance), None)
        if fit is not None:
            onto_leader[node] = fit.mapping
        return fit is not None

    profiles = np.array([profile(star.radii[:, 0]) for star in stars])
    leader_of = leaders(joint.distance_classes, profiles, joint.tolerance, congruent)
    symmetries = cache(lambda leader: _symmetries(stars[leader], joint.group, joint.tolerance))
    return leader_of, [
        symmetries(leader)[:, mapping[1:]]
        for leader, mapping in zip(leader_of, onto_leader, strict=True)
    ]


def _star(joint: JointGraph, node: int) -> Cloud:
    nodes = np.append(node, joint.neighbour[_edges(joint, node)])
    pos = np.vstack([np.zeros(3), joint.edge_vectors[_edges(joint, node)]])
    vectors = None if joint.vectors is None else joint.vectors[nodes]
    return Cloud(joint.z[nodes], pos, vectors, root=0)


def _edges(joint: JointGraph, node: int) -> slice:
    return slice(joint.first_edge[node], joint.first_edge[node] + joint.degree[node])


def _symmetries(star: Cloud, group: str, tolerance: float) -> Array:
    """Where each symmetry sends each point, `[symmetries, points]`. Twins share a slot."""
    sites = star.sites(tolerance)
    # Two copies may each be a tolerance away from their leader.
    moves = {tuple(fit.mapping) for fit in alignments(star, star, group, 2 * tolerance)}
    generators = np.array(list(moves))
    # Near the tolerance a product of symmetries can go missing, so close the set.
    found, frontier = {tuple(sites)}, [sites]
    for seating in frontier:
        for product in map(tuple, seating[generators].tolist()):
            if product not in found:
                found.add(product)
                frontier.append(np.array(product))
    return np.array(frontier)
