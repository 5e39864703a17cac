"""The structures that a geometric test might confuse: those whose sorted edge lengths agree.

Every geometric test sees the edge lengths, so it need only run within these groups. In most data
sets they are few.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.geometry.graph import Array, Graph
from app.geometry.neighbours import Cutoff
from app.oracle.colours.closeness import has_neighbour, link_rows
from app.oracle.colours.hashing import combine, first_members, shared_classes
from app.oracle.colours.steps import Steps
from app.oracle.near_miss import is_braced, least_difference, near_limit, sorted_lengths
from app.scan.duplicates.search import DuplicateSearch
from app.scan.duplicates.tolerances import levels
from app.scan.reading.dataset import DataSet
from app.scan.reading.invariants import FLOAT32_ROUNDING


@dataclass(frozen=True)
class DistinctStructures:
    """The different structures of a data set, at one cutoff. They are numbered from 0.

    Attributes:
        data: The data set.
        frames: `[structures]`, the frame that stands for each.
        column: The place of the cutoff among those with which the set was read.
        radius: The cutoff, in Å.
    """

    data: DataSet
    frames: Array
    column: int
    radius: float

    def __len__(self) -> int:
        return len(self.frames)

    @cached_property
    def tolerances(self) -> Array:
        """`[structures]`, in Å."""
        return self.data.facts.tolerance[self.frames]

    @cached_property
    def wl(self) -> Steps:
        """`[iterations, structures]`, the WL colours that were worked out during the reading."""
        return self.data.wl[self.column][:, self.frames]

    @property
    def compositions(self) -> Array:
        """`[structures]`, a hash of each one's atoms. It is all that WL sees at iteration 0."""
        return self.wl[0]

    @cached_property
    def has_borderline(self) -> Array:
        """`[structures]`, whether rounding may have put a distance on either side of the cutoff."""
        return self.data.topology.has_borderline[self.frames, self.column]

    @cached_property
    def profiles(self) -> Array:
        """`[structures, RANKS]`, in Å: a sample of the sorted edge lengths."""
        return self.data.topology.profile[self.frames].clip(max=self.radius)

    def connected(self, members: Array, tolerance: float) -> list[Graph]:
        """The graphs of some structures. Distances within `tolerance` Å are all edges or none."""
        graphs = [self.data.frames.graph(frame) for frame in self.frames[members]]
        return Cutoff(self.radius, tolerance).connect_alike(graphs)

    def are_braced(self, members: Array) -> bool:
        """Whether all of these have so many edges that hardly any move keeps their lengths."""
        frames = self.frames[members]
        atoms = self.data.frames.size[frames]
        edges = self.data.topology.edges[frames, self.column]
        is_whole = self.data.topology.is_whole[frames, self.column]
        return bool(is_braced(atoms, edges, is_whole).all())


def lookalikes(structures: DistinctStructures, search: DuplicateSearch) -> list[Array]:
    """The groups of two or more structures whose compositions and edge lengths agree."""
    compositions = structures.compositions
    profiles = structures.profiles
    # An edge has two ends, and each may be off by the tolerance.
    gap = 2 * structures.tolerances.max() + FLOAT32_ROUNDING * structures.radius
    alike = np.flatnonzero(has_neighbour(compositions, profiles, gap))
    if not len(alike):
        return []
    linked = link_rows(compositions[alike], profiles[alike].astype(float), gap)
    group_of = np.arange(len(structures))
    group_of[alike] = alike[first_members(linked)]
    _split_near_misses(structures, search, alike, group_of)
    return shared_classes(group_of)


def _split_near_misses(
    structures: DistinctStructures, search: DuplicateSearch, alike: Array, group_of: Array
) -> None:
    """Give new numbers in `group_of` to structures that nearly match the rest of their group.

    Those, such as the last frames of a relaxation, collide only if their edge lengths agree far
    within the tolerance. `app.oracle.near_miss` explains why.
    """
    for tolerance, places in levels(structures.tolerances[alike]):
        limit = near_limit(tolerance)
        if limit <= tolerance:
            continue
        level = alike[places]
        frames = structures.frames[level]
        near_group = search.groups(frames, limit)[frames]
        for places_in_level in shared_classes(combine(near_group, group_of[level])):
            members = level[places_in_level]
            subgroup = _by_exact_lengths(structures, members, tolerance)
            new_number = len(structures) + members[first_members(subgroup)]
            leaves = subgroup != subgroup[0]
            group_of[members[leaves]] = new_number[leaves]


def _by_exact_lengths(structures: DistinctStructures, members: Array, tolerance: float) -> Array:
    """`[members]`: colours that agree where all edge lengths do. The sample of them goes first."""
    gap = least_difference(tolerance, structures.are_braced(members))
    one_group = np.zeros(len(members), int)
    profiles = structures.profiles[members].astype(float)
    by_profile = link_rows(one_group, profiles, gap + FLOAT32_ROUNDING * structures.radius)
    by_all_lengths = np.zeros(len(members), int)
    for places in shared_classes(by_profile):
        graphs = structures.connected(members[places], tolerance)
        by_all_lengths[places] = link_rows(one_group[places], sorted_lengths(graphs), gap)
    return combine(by_profile, by_all_lengths)
