"""N(t, d)-WL (Wang et al. 2023): a node sees every t of the nodes within d hops. No positions."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.special import comb

from app.errors import InputError
from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, members_by_value, until_stable
from app.oracle.colours.joint import JointGraph

MAX_SUBSETS = 10_000_000


@until_stable
def nwl(joint: JointGraph, t: int, d: int) -> Iterator[Array]:
    """Node colours:  c_u ← (c_u, {{(subgraph on S, {{hops to S}}, {{colours in S}}) : S}})."""
    groups, colours = list(_subsets(joint, t, d)), combine(joint.z)
    while True:
        yield colours
        hashes, sums = combine(colours), np.zeros_like(colours)
        for nodes, balls, places, shapes in groups:
            sums[nodes] = combine(shapes, hashes[balls][:, places].sum(axis=1)).sum(axis=1)
        colours = combine(colours, sums)


def _subsets(joint: JointGraph, t: int, d: int) -> Iterator[tuple[Array, Array, Array, Array]]:
    """For the nodes whose balls have one size: those, their balls `[nodes, size]`, the subsets as
    places in a ball `[t, subsets]`, and a hash of each one's shape and hops `[nodes, subsets]`."""
    nearness = _nearness(joint, t, d)
    sizes, edges = np.diff(nearness.indptr), joint.centre * joint.size + joint.neighbour
    for size, nodes in zip(*members_by_value(sizes), strict=True):
        if size < t:
            continue
        entries = nearness.indptr[nodes, None] + np.arange(size)
        balls, hops = nearness.indices[entries].astype(int), combine(nearness.data[entries])
        places = np.array(list(combinations(range(size), t))).T
        # Up to three nodes, the number of edges fixes the isomorphism type.
        inner_edges = np.zeros((len(nodes), places.shape[1]), np.uint8)
        if t > 1:
            is_edge = np.isin(balls[:, :, None] * joint.size + balls[:, None], edges)
            for one, other in combinations(places, 2):
                inner_edges += is_edge[:, one, other]
        yield nodes, balls, places, combine(inner_edges, hops[:, places].sum(axis=1))


def _nearness(joint: JointGraph, t: int, d: int) -> csr_array:
    """d + 1 minus the hops, for the nodes within d of each other."""
    shape, ones = (joint.size, joint.size), np.ones(len(joint.centre), bool)
    reach = eye_array(joint.size, dtype=bool, format="csr")
    step, nearness = (
        reach + csr_array((ones, (joint.centre, joint.neighbour)), shape),
        reach.astype(int),
    )
    for _ in range(d):
        reach = reach @ step
        _require_few(comb(np.diff(reach.indptr), t).sum(), t, d)
        nearness = nearness + reach
    return nearness


def _require_few(subsets: float, t: int, d: int) -> None:
    if subsets > MAX_SUBSETS:
        raise InputError(
            f"nwl_{t}_{d} would look at more than {MAX_SUBSETS:,} subsets of nodes, which is the "
            "limit. Take a lower order, fewer hops or a smaller cutoff."
        )
