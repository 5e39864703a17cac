"""Which of many distinct structures each test confuses, iteration by iteration.

WL has coloured all frames. The geometric tests run only among suspects: frames whose sorted edge
lengths agree, which in most data sets are few.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.geometry.graph import Array, Graph
from app.geometry.neighbours import Cutoff
from app.oracle.colours.closeness import has_neighbour, link_rows
from app.oracle.colours.hashing import combine, first_members, shared_classes
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import Steps, assembled, extended
from app.oracle.hierarchy import TESTS, defined_tests, in_order, order_key
from app.oracle.near_miss import is_braced, least_difference, near_limit, sorted_lengths
from app.oracle.orders import OrderLadder
from app.oracle.verdicts import run_requested, run_tests
from app.scan.duplicates.search import Search
from app.scan.duplicates.tolerances import levels
from app.scan.reading.dataset import DataSet
from app.scan.reading.invariants import FLOAT32
from app.scan.reading.topology import sparse_wl


@dataclass(frozen=True)
class Collisions:
    data: DataSet
    search: Search
    frames: Array  # one of each structure; all histories are over these
    column: int
    radius: float
    group: str
    periodic_depth: int
    further_tests: Sequence[str]

    def find(self) -> dict[str, Steps]:
        """By test. One that is too costly on some suspects is left out."""
        wl_parts = [(np.arange(len(self.frames)), self.data.wl[self.column][:, self.frames])]
        wl_parts += self._stretched()
        compositions, suspect_of, histories = wl_parts[0][1][0], np.arange(len(self.frames)), []
        for members in self._suspects(compositions):
            graphs = self._connected(members, self.tolerances[members].max())
            suspect_of[members] = members[0]
            histories.append((members, self._histories(members, graphs)))
            if self.data.topology.has_borderline[self.frames[members], self.column].any():
                wl_parts.append((members, sparse_wl(graphs)))
        found = {"wl": assembled(wl_parts, len(self.frames))}
        usual = defined_tests(bool(self.data.frames.has_vectors[self.frames].any()))
        keys = [*(test.key for test in usual), *self._further(on_lengths=True)]
        orders = {key for _, by_test in histories for key in by_test if TESTS[key].message_order}
        keys += [order_key(0), *orders] if orders else []
        histories = [(members, with_orders(by_test, keys)) for members, by_test in histories]
        for test in map(TESTS.__getitem__, in_order(keys)):
            if test.key not in found and all(test.key in by_test for _, by_test in histories):
                steps = assembled(
                    [(m, by_test[test.key]) for m, by_test in histories], len(suspect_of)
                )
                steps = combine(steps, np.broadcast_to(suspect_of, steps.shape))
                if test.local:  # the others see the lengths at iteration 0 already
                    steps[0] = compositions
                found[test.key] = steps
        if on_edges := self._further(on_lengths=False):
            graphs = self._connected(np.arange(len(self.frames)), self.tolerances.min())
            found |= run_requested(JointGraph(graphs, self.group, 0.0), on_edges)
        return found

    def _further(self, on_lengths: bool) -> list[str]:
        asked = map(TESTS.__getitem__, self.further_tests)
        return [
            test.key for test in asked if not test.by_default and (test.sight != 0) == on_lengths
        ]

    @cached_property
    def tolerances(self) -> Array:
        return self.data.facts.tolerance[self.frames]

    def _stretched(self) -> Iterator[tuple[Array, Steps]]:
        """WL again where the cutoff moves, to a gap that all frames share."""
        rule = Cutoff(self.radius, self.tolerances.min())
        reach = rule.reach([self.data.borderline[self.column]])
        if reach is not None and reach > rule.least_reach:
            is_near = self.data.topology.has_borderline[self.frames, self.column]
            for place in np.flatnonzero(is_near & (self.radius + self.tolerances < reach)):
                wide = rule.candidates(self.data.frames.graph(self.frames[place]))
                yield np.array([place]), sparse_wl([rule.trimmed(*wide, reach)])

    def _suspects(self, compositions: Array) -> list[Array]:
        profiles = self.data.topology.profile[self.frames].clip(max=self.radius)
        label = np.arange(len(self.frames))
        tolerance = self.tolerances.max()
        gap = 2 * tolerance + FLOAT32 * self.radius
        close = np.flatnonzero(has_neighbour(compositions, profiles, gap))
        if not len(close):
            return []
        linked = link_rows(compositions[close], profiles[close].astype(float), gap)
        label[close] = close[first_members(linked)]
        self._split_near_misses(label, close, profiles)
        return shared_classes(label)

    def _split_near_misses(self, label: Array, close: Array, profiles: Array) -> None:
        """Frames that nearly match collide only if their lengths agree far within the tolerance."""
        for tolerance, places in levels(self.tolerances[close]):
            if (limit := near_limit(tolerance)) <= tolerance:
                continue
            own = close[places]
            near = self.search.groups(self.frames[own], limit)[self.frames[own]]
            for places in shared_classes(combine(near, label[own])):
                members = own[places]
                gap = least_difference(tolerance, self._are_braced(self.frames[members]))
                finer = self._by_lengths(members, profiles[members].astype(float), tolerance, gap)
                is_apart = finer != finer[0]
                label[members[is_apart]] = len(label) + members[first_members(finer)][is_apart]

    def _are_braced(self, frames: Array) -> bool:
        table, place = self.data.topology, (frames, self.column)
        return bool(
            is_braced(
                self.data.frames.size[frames], table.edges[place], table.is_whole[place]
            ).all()
        )

    def _by_lengths(self, members: Array, profiles: Array, tolerance: float, gap: float) -> Array:
        zeros = np.zeros(len(members), int)
        finer = link_rows(zeros, profiles, gap + FLOAT32 * self.radius)
        within = zeros.copy()
        for alike in shared_classes(finer):
            graphs = self._connected(members[alike], tolerance)
            within[alike] = link_rows(zeros[alike], sorted_lengths(graphs), gap)
        return combine(finer, within)

    def _connected(self, members: Array, tolerance: float) -> list[Graph]:
        graphs = [self.data.frames.graph(frame) for frame in self.frames[members]]
        return Cutoff(self.radius, tolerance).connect_alike(graphs)

    def _histories(self, members: Array, graphs: Sequence[Graph]) -> dict[str, Steps]:
        """A coarse frame takes the colour of a finer one that it collides with, if there is one."""
        histories: dict[str, Steps] = {}
        seen = members[:0]
        for tolerance, own in levels(self.tolerances[members]):
            places = np.concatenate([seen, own])
            some = [graphs[place] for place in places]
            joint = JointGraph(some, self.group, tolerance, self.periodic_depth)
            found = run_requested(joint, self._further(on_lengths=True)) | run_tests(joint)
            by_order = OrderLadder(joint, found["igwl"], found["gwl"]).whole()
            found |= {order_key(order): steps for order, steps in enumerate(by_order)}
            if len(seen):
                histories, found = with_orders(histories, found), with_orders(found, histories)
                found = {
                    key: _attached(histories[key], found[key]) for key in found if key in histories
                }
            histories, seen = found, places
        return {key: steps[:, np.argsort(seen)] for key, steps in histories.items()}


def with_orders(histories: dict[str, Steps], keys: Iterable[str]) -> dict[str, Steps]:
    """Above the top of its ladder, GWL(L) is GWL."""
    orders = {key: TESTS[key].message_order for key in keys}
    ladder = {key: "gwl" if order else "igwl" for key, order in orders.items() if order is not None}
    every = {key: histories[same] for key, same in ladder.items()} | histories
    return {key: every[key] for key in in_order(every)}


def _attached(finer: Steps, coarser: Steps) -> Steps:
    iterations, known = max(len(finer), len(coarser)), finer.shape[1]
    rows = []
    for fine, coarse in zip(
        extended(finer, iterations), extended(coarser, iterations), strict=True
    ):
        colours = np.append(fine, coarse[known:])
        rows.append(np.append(fine, colours[first_members(coarse)][known:]))
    return np.array(rows)
