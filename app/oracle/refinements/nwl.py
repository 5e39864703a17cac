"""N(t, d)-WL (Wang et al. 2023): a node sees every t of the nodes within d hops. No positions."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.special import comb

from app.errors import InputError
from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, members_by_value, until_stable
from app.oracle.colours.joint import JointGraph

MAX_SUBSETS = 10_000_000  # more would exhaust a laptop's memory


@dataclass(frozen=True)
class _BallSubsets:
    """The t-subsets around all the nodes whose d-hop balls have one size."""

    nodes: Array  # [nodes]
    balls: Array  # [nodes, size]: the nodes within d hops of each
    members: Array  # [t, subsets]: each subset, as indices in a ball
    shapes: Array  # [nodes, subsets]: a hash of its subgraph, and of the hops to its members


@until_stable
def nwl(joint: JointGraph, t: int, d: int) -> Iterator[Array]:
    """Node colours:  c_u ← (c_u, {{(subgraph on S, {{hops to S}}, {{colours in S}}) : S}})."""
    subsets_by_size = list(_subsets(joint, t, d))
    colours = combine(joint.z)
    while True:
        yield colours
        hashes = combine(colours)
        all_subsets = np.zeros_like(colours)
        for subsets in subsets_by_size:
            member_colours = hashes[subsets.balls][:, subsets.members].sum(axis=1)
            all_subsets[subsets.nodes] = combine(subsets.shapes, member_colours).sum(axis=1)
        colours = combine(colours, all_subsets)


def _subsets(joint: JointGraph, t: int, d: int) -> Iterator[_BallSubsets]:
    nearness = _nearness(joint, t, d)
    edge_keys = joint.centre * joint.size + joint.neighbour
    sizes, nodes_by_size = members_by_value(np.diff(nearness.indptr))
    for size, nodes in zip(sizes, nodes_by_size, strict=True):
        if size < t:
            continue
        entries = nearness.indptr[nodes, None] + np.arange(size)
        balls = nearness.indices[entries].astype(int)
        hop_hashes = combine(nearness.data[entries])
        members = np.array(list(combinations(range(size), t))).T

        # Up to three nodes, the number of edges fixes the isomorphism type.
        inner_edges = np.zeros((len(nodes), members.shape[1]), np.uint8)
        if t > 1:
            is_edge = np.isin(balls[:, :, None] * joint.size + balls[:, None], edge_keys)
            for first, second in combinations(members, 2):
                inner_edges += is_edge[:, first, second]
        shapes = combine(inner_edges, hop_hashes[:, members].sum(axis=1))
        yield _BallSubsets(nodes, balls, members, shapes)


def _nearness(joint: JointGraph, t: int, d: int) -> csr_array:
    """`[nodes, nodes]`: d + 1 minus the hops, for the nodes within d of each other."""
    ones = np.ones(len(joint.centre), bool)
    adjacency = csr_array((ones, (joint.centre, joint.neighbour)), (joint.size, joint.size))
    identity = eye_array(joint.size, dtype=bool, format="csr")
    one_hop = identity + adjacency
    reached = identity
    nearness = identity.astype(int)
    for _ in range(d):
        reached = reached @ one_hop
        ball_sizes = np.diff(reached.indptr)
        if comb(ball_sizes, t).sum() > MAX_SUBSETS:
            raise InputError(
                f"nwl_{t}_{d} would look at more than {MAX_SUBSETS:,} subsets of nodes, which is "
                "the limit. Take a lower order, fewer hops or a smaller cutoff."
            )
        nearness = nearness + reached
    return nearness
