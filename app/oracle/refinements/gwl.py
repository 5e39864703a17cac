"""The Geometric Weisfeiler-Leman test: one group element must align a node's whole depth-t tree."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.closeness import profile
from app.oracle.colours.hashing import combine, shared_classes
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps, at, class_counts, first_all_apart
from app.oracle.matching.congruence import leaders
from app.oracle.refinements.balls import Ball, Balls, congruence
from app.oracle.refinements.igwl import igwl


def gwl(joint: JointGraph, known: Steps) -> Steps:
    """Graph colours at iterations 0, 1, …, where g_i ← orbit of (g_i, {{(g_j, x_ij)}}).

    At iteration 1 GWL is IGWL, which `known` holds. After it, a class of graphs is coloured only
    at the iteration that splits it. A stable partition is no reason to stop.
    """
    depth = _last_iteration(joint, known)
    coarser = joint.history[igwl]

    def first_split(members: Array) -> int | None:
        for other in members[1:]:
            pair, nodes = joint.part(np.array([members[0], other]))
            if verdict := gwl_verdict(pair, depth, [colours[nodes] for colours in coarser]):
                return verdict
        return None

    def colours_within(members: Array, t: int) -> Array:
        if len(members) == 2:
            return members
        some, nodes = joint.part(members)
        finest = coarser[min(t, len(coarser) - 1)]
        return some.graph_colours(gwl_colours(some, t, finest[nodes]))

    steps = [at(known, 0), at(known, 1)]
    unsplit = shared_classes(steps[1]) if depth > 1 else []
    due: dict[int, list[Array]] = {}  # the classes that each iteration splits
    while True:
        for members in unsplit:
            if verdict := first_split(members):
                due.setdefault(max(verdict, len(steps)), []).append(members)
        if not due:
            return np.array(steps)
        t = min(due)
        steps += [steps[-1]] * (t - len(steps))
        within, unsplit = np.zeros(len(joint.graphs), np.uint64), []
        for members in due.pop(t):
            within[members] = colours_within(members, t)
            classes = [members[inner] for inner in shared_classes(within[members])]
            unsplit += [inner for inner in classes if len(inner) < len(members)]
        steps.append(combine(steps[-1], within))


def _last_iteration(joint: JointGraph, known: Steps) -> int:
    """The last one at which GWL can tell more than the weaker tests have."""
    if (settled := first_all_apart(known)) is not None:
        return settled - 1
    if not joint.periodic:
        return 2 * max(map(len, joint.graphs))
    last_known_split = int(class_counts(known).argmax())
    return max(joint.periodic_depth, last_known_split - 1)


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


def gwl_verdict(
    joint: JointGraph, depth: int, coarser: Sequence[Array], earliest: int = 1
) -> int | None:
    """The first iteration from `earliest` to `depth` that separates two graphs of one formula.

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
        while waiting[node] and depth >= earliest:
            if (found := partners(node, depth)) is None:
                verdict = bisect_left(range(depth), True, lo=earliest, key=partial(alone, node))
                depth = verdict - 1
            else:
                open_pairs = waiting[found[0]] & free[found[1]]
                waiting[found[0][open_pairs]] = free[found[1][open_pairs]] = False
    return verdict


def _balls(joint: JointGraph, depth: int) -> list[Balls]:
    with_vectors = joint.vectors is not None
    return [Balls(graph, depth, joint.tolerance, with_vectors) for graph in joint.graphs]
