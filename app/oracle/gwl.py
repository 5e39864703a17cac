"""The Geometric Weisfeiler-Leman test: one group element must align a node's whole depth-t tree."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from app.geometry.graph import Array
from app.oracle.balls import Ball, Balls, congruence
from app.oracle.closeness import profile
from app.oracle.congruence import leaders
from app.oracle.hashing import combine
from app.oracle.joint import JointGraph

PERIODIC_DEPTH = 4  # balls in a crystal never stop growing


def full_depth(joint: JointGraph, periodic_depth: int) -> int:
    """The last iteration worth running. A stable partition is no reason to stop GWL."""
    return periodic_depth if joint.periodic else 2 * max(map(len, joint.graphs))


def gwl_colours(joint: JointGraph, depth: int, coarser: Array) -> Array:
    """Node colours at iteration `depth`, given colours that they are known to refine."""
    balls = _balls(joint, depth)

    @lru_cache(maxsize=64)
    def ball(node: int) -> Ball:
        graph = joint.graph_of[node]
        return balls[graph].around(node - joint.offsets[graph], depth)

    def congruent(node: int, leader: int) -> bool:
        return congruence(ball(node), ball(leader), joint.group, joint.tolerance) is not None

    profiles = np.array([profile(ball(node).cloud.radii[:, 0]) for node in range(joint.size)])
    return combine(leaders(coarser, profiles, joint.tolerance, congruent))


def gwl_verdict(joint: JointGraph, depth: int, coarser: Sequence[Array]) -> int | None:
    """The first iteration up to `depth` that separates two graphs with the same node types.

    `coarser[t]` are colours that iteration t refines. Each node of the first graph takes a free
    partner with a congruent ball. When there is none, the graphs differ at this depth, and the
    depth drops until there is one; partners found earlier stay congruent. In random order the
    depth drops only O(log n) times, so a long chain costs about one alignment a node.
    """
    first, second = _balls(joint, depth)
    waiting, free = np.ones(first.size, bool), np.ones(second.size, bool)

    def partners(node: int, hops: int) -> tuple[Array, Array] | None:
        colours = coarser[min(hops, len(coarser) - 1)]
        ball = first.around(node, hops)
        for candidate in np.flatnonzero(free & (colours[first.size :] == colours[node])).tolist():
            other = second.around(candidate, hops)
            mapping = congruence(ball, other, joint.group, joint.tolerance)
            if mapping is None:
                continue
            if ball.whole and not (joint.periodic or first.has_twins or second.has_twins):
                return ball.nodes, other.nodes[mapping]  # two whole components are congruent
            return np.array([node]), np.array([candidate])
        return None

    def alone(node: int, hops: int) -> bool:
        return partners(node, hops) is None

    verdict = None
    for node in np.random.default_rng(0).permutation(first.size).tolist():
        while waiting[node] and depth > 0:
            if (found := partners(node, depth)) is None:
                verdict = bisect_left(range(depth), True, lo=1, key=partial(alone, node))
                depth = verdict - 1
            else:
                open_pairs = waiting[found[0]] & free[found[1]]
                waiting[found[0][open_pairs]] = free[found[1][open_pairs]] = False
    return verdict


def _balls(joint: JointGraph, depth: int) -> list[Balls]:
    with_vectors = joint.vectors is not None
    return [Balls(graph, depth, joint.tolerance, with_vectors) for graph in joint.graphs]
