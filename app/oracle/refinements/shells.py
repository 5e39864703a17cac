"""First neighbour shells: each node with its neighbours.

Congruent shells are superimposed once, on the first of them, their leader. The points of a leader's
shell are called slots, and each point of a congruent shell takes one.
"""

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
class AlignedShells:
    """The shells of all nodes. The lists have an entry for each node.

    Attributes:
        nodes: `[points]`, the centre and then its neighbours.
        clouds: Their positions.
        leader_of: `[nodes]`, the first node with a congruent shell.
        slots: `[points]`, the slot that each point takes.
        symmetries: By leader, `[symmetries, slots]`: the site to which each symmetry sends each
            slot. The identity comes first. Slots that coincide share a site.
    """

    nodes: list[Array]
    clouds: list[Cloud]
    leader_of: Array
    slots: list[Array]
    symmetries: dict[int, Array]


_CACHE: WeakKeyDictionary[JointGraph, AlignedShells] = WeakKeyDictionary()


def aligned_shells(joint: JointGraph) -> AlignedShells:
    """Align the shells of all nodes. IGWL and GWL(L) share the result."""
    if joint not in _CACHE:
        _CACHE[joint] = _aligned(joint)
    return _CACHE[joint]


def _aligned(joint: JointGraph) -> AlignedShells:
    nodes = []
    clouds = []
    for node in range(joint.size):
        members, cloud = _shell(joint, node)
        nodes.append(members)
        clouds.append(cloud)
    slots = [np.arange(len(cloud)) for cloud in clouds]

    def congruent(node: int, leader: int) -> bool:
        """Also records the slots, where they are."""
        fit = next(alignments(clouds[node], clouds[leader], joint.group, joint.tolerance), None)
        if fit is None:
            return False
        slots[node] = fit.mapping
        return True

    profiles = np.array([profile(cloud.radii[:, 0]) for cloud in clouds])
    leader_of = leaders(joint.distance_classes, profiles, joint.tolerance, congruent)
    symmetries = {}
    for leader in np.unique(leader_of).tolist():
        symmetries[leader] = _symmetries(clouds[leader], joint.group, joint.tolerance)
    return AlignedShells(nodes, clouds, leader_of, slots, symmetries)


def _shell(joint: JointGraph, node: int) -> tuple[Array, Cloud]:
    first_edge = joint.first_edge[node]
    edges = slice(first_edge, first_edge + joint.degree[node])
    nodes = np.append(node, joint.neighbour[edges])
    pos = np.vstack([np.zeros(3), joint.edge_vectors[edges]])
    vectors = None
    if joint.vectors is not None:
        vectors = joint.vectors[nodes]
    return nodes, Cloud(joint.z[nodes], pos, vectors, root=0)


def _symmetries(shell: Cloud, group: str, tolerance: float) -> Array:
    sites = shell.sites(tolerance)
    # Two copies may each be a tolerance away from their leader.
    permutations = {tuple(fit.mapping) for fit in alignments(shell, shell, group, 2 * tolerance)}
    generators = np.array(list(permutations))

    # Near the tolerance a product of symmetries can go missing, so close the set.
    symmetries = [sites]
    seen = {tuple(sites)}
    for symmetry in symmetries:  # the list grows until no product is new
        for product in symmetry[generators].tolist():
            if tuple(product) not in seen:
                seen.add(tuple(product))
                symmetries.append(np.array(product))
    return np.array(symmetries)
