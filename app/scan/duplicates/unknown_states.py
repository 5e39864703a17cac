"""Matches between files of which one gives a part of the state, and the other does not.

A DeePMD folder holds no initial moments, so its frames may be those of any magnetic order. Two
frames are therefore compared in the parts of the state that both their files give.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import permutations

import numpy as np

from app.files.states import PARTS, numbered_states
from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, numbered
from app.scan.duplicates.links import FrameGroups, Links
from app.scan.duplicates.search import DuplicateSearch
from app.scan.reading.dataset import DataSet

MOMENTS = PARTS.index("moments")


class SearchAcrossFiles(DuplicateSearch):
    """A search in which a part of the state that a file does not give matches any value of it.

    Attributes:
        data: The data set as it was read.
        typed: The same, with atoms of different initial moments as different types.
        part_sets: `[sets, PARTS]`, each set of parts that some file gives.
        part_set_of: `[frames]`, which of those sets each frame's file gives.
    """

    def __init__(self, data: DataSet, group: str, jobs: int) -> None:
        self.data = data
        self.typed = data.with_magnetic_types()
        super().__init__(self.typed, group, jobs)
        self.group = group
        given_parts = _parts_that_the_files_give(data)
        self.part_sets, self.part_set_of = np.unique(given_parts, axis=0, return_inverse=True)

    def groups(self, frames: Array, limit: float, state: Array | None = None) -> Array:
        root_of = super().groups(frames, limit, state)
        if state is None or len(self.part_sets) == 1:
            return root_of
        groups = FrameGroups(self.size)
        groups.join(np.arange(self.size), root_of)
        for links in self._across_files(frames, frames, [limit]):
            groups.join(links.frame, links.partner)
        return groups.all_roots()

    def nearest(
        self, frames: Array, among: Array, limits: Sequence[float], state: Array | None = None
    ) -> Links:
        links = super().nearest(frames, among, limits, state)
        if state is None or len(self.part_sets) == 1:
            return links
        all_links = Links.joined([links, *self._across_files(frames, among, limits)])
        return all_links.shortest_of_each_frame()

    def better_known_copies(self, frames: Array) -> Links:
        """Link each frame to a copy among these frames whose file gives more of the state."""
        tolerances = self.data.facts.tolerance
        coarsest = float(tolerances[frames].max())
        parts_given = self.part_sets.sum(axis=1)[self.part_set_of[frames]]
        all_links: list[Links] = []
        for count in np.unique(parts_given)[:-1]:
            less_known = frames[parts_given == count]
            better_known = frames[parts_given > count]
            all_links += self._across_files(less_known, better_known, [coarsest])
        links = Links.joined(all_links).shortest_of_each_frame()
        tolerance_of_link = np.maximum(tolerances[links.frame], tolerances[links.partner])
        return links.select(links.distance <= tolerance_of_link)

    def _across_files(
        self, frames: Array, among: Array, limits: Sequence[float]
    ) -> Iterator[Links]:
        """The nearest matches, for each two different sets of parts."""
        for left_set, right_set in permutations(range(len(self.part_sets)), 2):
            left = frames[self.part_set_of[frames] == left_set]
            right = among[self.part_set_of[among] == right_set]
            if not len(left) or not len(right):
                continue
            left_parts = self.part_sets[left_set]
            right_parts = self.part_sets[right_set]
            shared_state = numbered_states(self.data.facts.state, left_parts & right_parts)
            if left_parts[MOMENTS] == right_parts[MOMENTS]:
                yield super().nearest(left, right, limits, shared_state)
            else:
                yield self._search_by_elements.nearest(left, right, limits, shared_state)

    @cached_property
    def _search_by_elements(self) -> DuplicateSearch:
        """A search that does not tell atoms apart by their moments."""
        return DuplicateSearch(self.data, self.group, self.jobs)


def _parts_that_the_files_give(data: DataSet) -> Array:
    """`[frames, PARTS]`: whether any frame of a frame's file gives each part of the state.

    Where only some files give a part, it counts only if the set varies in it.
    """
    facts = data.facts
    is_test = np.arange(len(data.frames)) >= data.size
    file_of = numbered(combine(facts.file, is_test))
    is_given = np.zeros(facts.given_parts.shape, bool)
    for part in range(len(PARTS)):
        file_gives_it = np.bincount(file_of, facts.given_parts[:, part]) > 0
        files_agree = file_gives_it.all() or not file_gives_it.any()
        if files_agree or _varies(data, part):
            is_given[:, part] = file_gives_it[file_of]
    return is_given


def _varies(data: DataSet, part: int) -> bool:
    """Whether the frames may differ in this part of the state."""
    if part == MOMENTS:
        return bool(data.facts.is_magnetic.any())
    only_this_part = np.arange(len(PARTS)) == part
    return bool(numbered_states(data.facts.state, only_this_part).any())
