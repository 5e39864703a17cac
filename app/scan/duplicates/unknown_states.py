"""Matches between files of which one gives a part of the state, and the other does not.

A DeePMD folder holds no initial moments, so its frames may be those of any magnetic order. Two
frames are therefore compared in the parts of the state that both their files give.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from app.files.states import PARTS, numbered_states
from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, numbered
from app.scan.duplicates.search import Groups, Links, Search
from app.scan.reading.dataset import DataSet

MOMENTS = PARTS.index("moments")


class SearchAcrossFiles(Search):
    """A search in which a state that a file does not give matches every state."""

    def __init__(self, data: DataSet, group: str, jobs: int) -> None:
        self.data = data
        self.typed = data.with_magnetic_types()
        super().__init__(self.typed, group, jobs)
        self.group = group
        # Each set of parts that some file gives, and which of those each frame's file gives.
        self.part_sets, self.part_set_of = np.unique(
            _parts_of_the_files(data), axis=0, return_inverse=True
        )

    def groups(self, frames: Array, limit: float, state: Array | None = None) -> Array:
        first_of = super().groups(frames, limit, state)
        if state is None or len(self.part_sets) == 1:
            return first_of
        groups = Groups(self.size)
        groups.join(np.arange(self.size), first_of)
        for links in self._across(frames, frames, [limit]):
            groups.join(links.one, links.other)
        return groups.find(np.arange(self.size))

    def nearest(
        self, frames: Array, among: Array, limits: Sequence[float], state: Array | None = None
    ) -> Links:
        links = super().nearest(frames, among, limits, state)
        if state is None or len(self.part_sets) == 1:
            return links
        return _nearest_of([links, *self._across(frames, among, limits)])

    def better_known_copies(self, frames: Array) -> Links:
        """For each of these frames, a copy among them from a file that says more of its state."""
        parts_given = self.part_sets.sum(axis=1)[self.part_set_of[frames]]
        found = [Links(frames[:0], frames[:0], np.empty(0))]
        for count in np.unique(parts_given)[:-1]:
            tolerance = float(self.data.facts.tolerance[frames].max())
            sides = frames[parts_given == count], frames[parts_given > count]
            found += self._across(*sides, [tolerance])
        links = _nearest_of(found)
        tolerances = self.data.facts.tolerance
        is_copy = links.distance <= np.maximum(tolerances[links.one], tolerances[links.other])
        return Links(links.one[is_copy], links.other[is_copy], links.distance[is_copy])

    def _across(self, frames: Array, among: Array, limits: Sequence[float]) -> Iterator[Links]:
        """The nearest matches, for each two different sets of parts."""
        for left, left_parts in enumerate(self.part_sets):
            for right, right_parts in enumerate(self.part_sets):
                askers = frames[self.part_set_of[frames] == left]
                others = among[self.part_set_of[among] == right]
                if left == right or not len(askers) or not len(others):
                    continue
                state = numbered_states(self.data.facts.state, left_parts & right_parts)
                search = self if left_parts[MOMENTS] == right_parts[MOMENTS] else self._by_elements
                yield Search.nearest(search, askers, others, limits, state)

    @cached_property
    def _by_elements(self) -> Search:
        """It does not tell atoms apart by their moments."""
        return Search(self.data, self.group, self.jobs)


def _parts_of_the_files(data: DataSet) -> Array:
    """`[frames, PARTS]`: whether some frame of its file gives a part in which the set varies."""
    facts = data.facts
    is_test = np.arange(len(data.frames)) >= data.size
    file_of = numbered(combine(facts.file, is_test))
    parts = np.zeros(facts.given_parts.shape, bool)
    for part, only_this in enumerate(np.eye(len(PARTS), dtype=bool)):
        gives_it = np.bincount(file_of, facts.given_parts[:, part]) > 0
        if gives_it.all() or not gives_it.any():
            parts[:, part] = gives_it[0]
        elif part == MOMENTS:
            parts[:, part] = gives_it[file_of] & facts.is_magnetic.any()
        else:
            parts[:, part] = gives_it[file_of] & numbered_states(facts.state, only_this).any()
    return parts


def _nearest_of(found: Sequence[Links]) -> Links:
    """Each frame's shortest link."""
    one = np.concatenate([links.one for links in found])
    other = np.concatenate([links.other for links in found])
    distance = np.concatenate([links.distance for links in found])
    shortest_first = np.argsort(distance, kind="stable")
    kept = shortest_first[np.unique(one[shortest_first], return_index=True)[1]]
    return Links(one[kept], other[kept], distance[kept])
