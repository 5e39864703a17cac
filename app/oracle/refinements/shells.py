"""A star is a node with its neighbours. Congruent stars are aligned once, on one leader."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.closeness import profile
from app.oracle.colours.joint import JointGraph
from app.oracle.matching.alignment import alignments
from app.oracle.matching.cloud import Cloud
from app.oracle.matching.congruence import leaders


@dataclass(frozen=True)
class Stars:
    """The lists have an entry for each node. A slot is a point of a leader's star."""

    nodes: list[Array]  # the centre, and then its neighbours
    clouds: list[Cloud]
    leader_of: Array
    slots: list[Array]  # that its points take
    symmetries: dict[int, Array]  # by leader: the site to which each sends each slot


_ALIGNED: WeakKeyDictionary[JointGraph, Stars] = WeakKeyDictionary()


def aligned_stars(joint: JointGraph) -> Stars:
    if joint not in _ALIGNED:
        _ALIGNED[joint] = _aligned(joint)
    return _ALIGNED[joint]


def _aligned(joint: JointGraph) -> Stars:
    nodes, clouds = map(list, zip(*(_star(joint, node) for node in range(joint.size)), strict=True))
    slots = [np.arange(len(star)) for star in clouds]

    def congruent(node: int, leader: int) -> bool:
        fit = next(alignments(clouds[node], clouds[leader], joint.group, joint.tolerance), None)
        if fit is not None:
            slots[node] = fit.mapping
        return fit is not None

    profiles = np.array([profile(star.radii[:, 0]) for star in clouds])
    leader_of = leaders(joint.distance_classes, profiles, joint.tolerance, congruent)
    symmetries = {
        leader: _symmetries(clouds[leader], joint.group, joint.tolerance)
        for leader in np.unique(leader_of).tolist()
    }
    return Stars(nodes, clouds, leader_of, slots, symmetries)


def _star(joint: JointGraph, node: int) -> tuple[Array, Cloud]:
    edges = slice(joint.first_edge[node], joint.first_edge[node] + joint.degree[node])
    nodes = np.append(node, joint.neighbour[edges])
    pos = np.vstack([np.zeros(3), joint.edge_vectors[edges]])
    vectors = None if joint.vectors is None else joint.vectors[nodes]
    return nodes, Cloud(joint.z[nodes], pos, vectors, root=0)


def _symmetries(star: Cloud, group: str, tolerance: float) -> Array:
    """`[symmetries, points]`, the identity first. Points that coincide share a site."""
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
