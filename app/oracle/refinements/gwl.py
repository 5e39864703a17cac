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
    steps = [at(known, 0), at(known, 1)]
    if depth <= 1:
        return np.array(steps)

    new_classes = shared_classes(steps[1])
    due: dict[int, list[Array]] = {}  # the classes that each iteration splits
    while True:
        for members in new_classes:
            verdict = _splitting_iteration(joint, members, depth)
            if verdict is not None:
                due.setdefault(max(verdict, len(steps)), []).append(members)
        if not due:
            return np.array(steps)

        iteration = min(due)
        while len(steps) < iteration:
            steps.append(steps[-1])
        new_classes = []
        colours = np.zeros(len(joint.graphs), np.uint64)
        for members in due.pop(iteration):
            colours[members] = _colours_within(joint, members, iteration)
            for subclass in shared_classes(colours[members]):
                if len(subclass) < len(members):
                    new_classes.append(members[subclass])
        steps.append(combine(steps[-1], colours))


def gwl_colours(joint: JointGraph, depth: int, coarser: Array) -> Array:
    """The colours `[nodes]` at iteration `depth`, given `coarser` ones that they refine."""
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
    """Find the first iteration that separates two graphs of one formula.

    Each node of the first graph takes a free partner with a congruent ball. When there is none, the
    graphs differ at this depth, and the depth drops until there is one; partners found earlier stay
    congruent. In random order the depth drops only O(log n) times, so a long chain costs about one
    alignment a node.

    Args:
        joint: The two graphs.
        depth: The last iteration of interest.
        coarser: By iteration, colours `[nodes]` that those of GWL refine. The last holds on.

    Returns:
        An iteration from 1 to `depth`, or None.
    """
    first, second = _balls(joint, depth)
    is_waiting = np.ones(first.size, bool)
    is_free = np.ones(second.size, bool)
    can_pair_components = not (joint.periodic or first.has_twins or second.has_twins)

    def find_partners(node: int, hops: int) -> tuple[Array, Array] | None:
        """Nodes of the first graph, with `node` among them, and their partners in the second."""
        colours = coarser[min(hops, len(coarser) - 1)]
        ball = first.around(node, hops)
        is_candidate = is_free & (colours[first.size :] == colours[node])
        for candidate in np.flatnonzero(is_candidate).tolist():
            candidate_ball = second.around(candidate, hops)
            mapping = congruence(ball, candidate_ball, joint.group, joint.tolerance)
            if mapping is None:
                continue
            if ball.whole and can_pair_components:  # two whole components are congruent
                return ball.nodes, candidate_ball.nodes[mapping]
            return np.array([node]), np.array([candidate])
        return None

    def has_no_partner(node: int, hops: int) -> bool:
        return find_partners(node, hops) is None

    verdict = None
    for node in np.random.default_rng(0).permutation(first.size).tolist():
        while is_waiting[node] and depth >= 1:
            match = find_partners(node, depth)
            if match is None:
                # Bisect for the fewest hops at which it has none.
                verdict = bisect_left(range(depth), True, lo=1, key=partial(has_no_partner, node))
                depth = verdict - 1
            else:
                nodes, partners = match
                is_open = is_waiting[nodes] & is_free[partners]
                is_waiting[nodes[is_open]] = False
                is_free[partners[is_open]] = False
    return verdict


def _last_iteration(joint: JointGraph, known: Steps) -> int:
    """The last iteration at which GWL can tell more than the weaker tests have."""
    settled = first_all_apart(known)
    if settled is not None:
        return settled - 1
    if not joint.periodic:
        return 2 * max(len(graph) for graph in joint.graphs)
    last_known_split = int(class_counts(known).argmax())
    return max(joint.periodic_depth, last_known_split - 1)


def _splitting_iteration(joint: JointGraph, members: Array, depth: int) -> int | None:
    """The verdict on the first graph of a class, and the first member that differs from it."""
    for member in members[1:]:
        pair, nodes = joint.part(np.array([members[0], member]))
        coarser = [colours[nodes] for colours in joint.history[igwl]]
        verdict = gwl_verdict(pair, depth, coarser)
        if verdict is not None:
            return verdict
    return None


def _colours_within(joint: JointGraph, members: Array, iteration: int) -> Array:
    """The colours of the graphs of a class, at an iteration that is known to split it."""
    if len(members) == 2:
        return members  # they differ, so their own numbers will do
    graphs, nodes = joint.part(members)
    igwl_history = joint.history[igwl]
    coarser = igwl_history[min(iteration, len(igwl_history) - 1)]
    return graphs.graph_colours(gwl_colours(graphs, iteration, coarser[nodes]))


def _balls(joint: JointGraph, depth: int) -> list[Balls]:
    with_vectors = joint.vectors is not None
    return [Balls(graph, depth, joint.tolerance, with_vectors) for graph in joint.graphs]
