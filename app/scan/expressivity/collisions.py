"""Which of many distinct structures each test confuses, iteration by iteration.

A test's history is an array `[iterations, structures]` of colours. Two structures collide at an
iteration where they have the same colour. WL has coloured all frames during the reading, and the
geometric tests run only within the groups of `lookalikes.py`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from app.geometry.graph import Array, Graph
from app.geometry.neighbours import Cutoff
from app.oracle.colours.hashing import combine, first_members
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps, assembled, extended
from app.oracle.hierarchy import TESTS, defined_tests, in_order, order_key
from app.oracle.orders import OrderLadder
from app.oracle.verdicts import run_requested, run_tests
from app.scan.duplicates.search import DuplicateSearch
from app.scan.duplicates.tolerances import levels
from app.scan.expressivity.lookalikes import DistinctStructures, lookalikes
from app.scan.reading.topology import sparse_wl

Histories = dict[str, Steps]  # by the key of the test


@dataclass(frozen=True)
class Collisions:
    """Runs the tests on the distinct structures of a data set, at one cutoff.

    Attributes:
        structures: Those structures.
        search: Finds the ones that nearly match.
        group: "O3" if mirror images count as one structure, and else "SO3".
        periodic_depth: The most iterations for which the tests follow a crystal.
        further_tests: The keys of the tests that the user has asked for.
    """

    structures: DistinctStructures
    search: DuplicateSearch
    group: str
    periodic_depth: int
    further_tests: Sequence[str]

    def histories(self) -> Histories:
        """The history of each test. One that is too costly on some group is left out."""
        structures = self.structures
        everything = np.arange(len(structures))
        wl_parts = [(everything, structures.wl), *self._wl_at_the_stretched_cutoff()]
        by_group = []
        for members in lookalikes(structures, self.search):
            graphs = structures.connected(members, structures.tolerances[members].max())
            by_group.append((members, self._histories_of_a_group(members, graphs)))
            if structures.has_borderline[members].any():  # WL must see the same edges
                wl_parts.append((members, sparse_wl(graphs)))

        histories = {"wl": assembled(wl_parts, len(structures))}
        histories |= self._joined(by_group)
        # A test that sees no lengths can confuse any two structures, so it runs on all of them.
        without_lengths = self._further(sees_lengths=False)
        if without_lengths:
            graphs = structures.connected(everything, structures.tolerances.min())
            histories |= run_requested(JointGraph(graphs, self.group, 0.0), without_lengths)
        return histories

    def _further(self, sees_lengths: bool) -> list[str]:
        """The requested tests that do not run anyway, and that do or do not see lengths."""
        keys = []
        for key in self.further_tests:
            test = TESTS[key]
            if not test.by_default and (test.sight != 0) == sees_lengths:
                keys.append(test.key)
        return keys

    def _wl_at_the_stretched_cutoff(self) -> Iterator[tuple[Array, Steps]]:
        """Run WL again on the structures that gain edges when the cutoff moves to a gap.

        During the reading each frame had its own cutoff. Now it is known where the first gap in
        all the frames' distances lies.
        """
        structures = self.structures
        cutoff = Cutoff(structures.radius, structures.tolerances.min())
        reach = cutoff.reach([structures.data.borderline[structures.column]])
        if reach is None or reach <= cutoff.least_reach:
            return
        reach_when_read = structures.radius + structures.tolerances
        for structure in np.flatnonzero(structures.has_borderline & (reach_when_read < reach)):
            graph = structures.data.frames.graph(structures.frames[structure])
            wide_graph, distances = cutoff.candidates(graph)
            yield np.array([structure]), sparse_wl([cutoff.trimmed(wide_graph, distances, reach)])

    def _histories_of_a_group(self, members: Array, graphs: Sequence[Graph]) -> Histories:
        """Run the tests at each tolerance in the group, the finest first."""
        histories: Histories = {}
        places = np.empty(0, int)  # in `members`, of the structures so far
        for tolerance, level in levels(self.structures.tolerances[members]):
            places = np.concatenate([places, level])
            at_this_level = self._run_tests([graphs[place] for place in places], tolerance)
            if histories:
                histories = _with_coarser_level(histories, at_this_level)
            else:
                histories = at_this_level
        in_members_order = np.argsort(places)
        return {key: steps[:, in_members_order] for key, steps in histories.items()}

    def _run_tests(self, graphs: Sequence[Graph], tolerance: float) -> Histories:
        joint = JointGraph(graphs, self.group, tolerance, self.periodic_depth)
        histories = run_requested(joint, self._further(sees_lengths=True))
        histories |= run_tests(joint)
        by_order = OrderLadder(joint, histories["igwl"], histories["gwl"]).whole()
        for order, steps in enumerate(by_order):
            histories[order_key(order)] = steps
        return histories

    def _joined(self, by_group: list[tuple[Array, Histories]]) -> Histories:
        """The geometric tests' histories over all structures, from those within each group."""
        structures = self.structures
        keys = self._keys([histories for _, histories in by_group])
        by_group = [(members, with_orders(histories, keys)) for members, histories in by_group]
        group_of = np.arange(len(structures))
        for members, _ in by_group:
            group_of[members] = members[0]

        joined = {}
        for key in in_order(keys):
            is_decided = all(key in histories for _, histories in by_group)
            if key == "wl" or not is_decided:
                continue
            parts = [(members, histories[key]) for members, histories in by_group]
            steps = assembled(parts, len(structures))
            # Structures in different groups differ in their edge lengths, and so in colour.
            steps = combine(steps, np.broadcast_to(group_of, steps.shape))
            if TESTS[key].local:  # such a test sees no lengths until iteration 1
                steps[0] = structures.compositions
            joined[key] = steps
        return joined

    def _keys(self, by_group: list[Histories]) -> list[str]:
        """The usual tests, the requested ones, and the tensor orders that any group needed."""
        structures = self.structures
        has_vectors = bool(structures.data.frames.has_vectors[structures.frames].any())
        keys = [test.key for test in defined_tests(has_vectors)]
        keys += self._further(sees_lengths=True)
        orders: set[str] = set()
        for histories in by_group:
            orders.update(key for key in histories if TESTS[key].message_order)
        if orders:
            keys += [order_key(0), *orders]
        return keys


def with_orders(histories: Histories, keys: Iterable[str]) -> Histories:
    """Add the history of each GWL(L) among `keys` that was not run, and sort the tests.

    An order is not run where it is known: order 0 is IGWL, and one past the last that ran is GWL.
    """
    complete = dict(histories)
    for key in keys:
        order = TESTS[key].message_order
        if order is None or key in complete:
            continue
        if order == 0:
            complete[key] = histories["igwl"]
        else:
            complete[key] = histories["gwl"]
    return {key: complete[key] for key in in_order(complete)}


def _with_coarser_level(finer: Histories, coarser: Histories) -> Histories:
    """Extend the histories of some structures by those that were written with fewer digits."""
    all_finer = with_orders(finer, coarser)
    all_coarser = with_orders(coarser, finer)
    decided_in_both = [key for key in all_coarser if key in all_finer]
    return {key: _attached(all_finer[key], all_coarser[key]) for key in decided_in_both}


def _attached(finer: Steps, coarser: Steps) -> Steps:
    """Keep the finer structures' colours. A new one takes that of the first that it collides with.

    Args:
        finer: `[iterations, known]`, of the structures that are known more precisely.
        coarser: `[iterations, known + new]`, of those and the new ones, at the coarser tolerance.
    """
    iterations = max(len(finer), len(coarser))
    known = finer.shape[1]
    finer = extended(finer, iterations)
    coarser = extended(coarser, iterations)
    rows = []
    for fine, coarse in zip(finer, coarser, strict=True):
        colours = np.append(fine, coarse[known:])
        collides_with = first_members(coarse)[known:]
        rows.append(np.append(fine, colours[collides_with]))
    return np.array(rows)
