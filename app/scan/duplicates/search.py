"""Which frames lie within a distance of each other: invariants propose, and alignments decide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, numbered, places_in_class
from app.report import progress
from app.scan.duplicates.candidates import Candidates
from app.scan.duplicates.clusters import IsOpen, Pairs
from app.scan.duplicates.spaces import Space, spaces
from app.scan.reading.dataset import DataSet


@dataclass(frozen=True)
class Links:
    one: Array
    other: Array
    distance: Array


class Groups:
    """Disjoint sets of frames, for many look-ups at once."""

    def __init__(self, size: int) -> None:
        self.parent = np.arange(size)

    def find(self, frames: Array) -> Array:
        roots = self.parent[frames]
        while ((higher := self.parent[roots]) != roots).any():
            self.parent[roots] = self.parent[higher]
            roots = self.parent[roots]
        self.parent[frames] = roots
        return roots

    def join(self, one: Array, other: Array) -> None:
        """The first frame of a set is its root."""
        while (apart := self.are_apart(one, other)).any():
            one, other = self.find(one[apart]), self.find(other[apart])
            np.minimum.at(self.parent, np.maximum(one, other), np.minimum(one, other))

    def are_apart(self, one: Array, other: Array) -> Array:
        return self.find(one) != self.find(other)


class Search:
    """Frames can match only if they have the same `state`, where a method takes one."""

    def __init__(self, data: DataSet, group: str, jobs: int) -> None:
        self.spaces, self.size, self.jobs = spaces(data, group), len(data.frames), jobs
        progress.stage("Aligning close pairs")
        self._found = [Links(np.empty(0, int), np.empty(0, int), np.empty(0))]

    @property
    def links(self) -> Links:
        """All the matches found so far."""
        columns = zip(*(vars(part).values() for part in self._found), strict=True)
        self._found = [Links(*map(np.concatenate, columns))]
        return self._found[0]

    def groups(self, frames: Array, limit: float, state: Array | None = None) -> Array:
        """For every frame, the first that a chain of steps within `limit` joins it to."""
        groups, known, is_in = Groups(self.size), self.links, self._mask(frames)
        usable = (known.distance <= limit) & is_in[known.one] & is_in[known.other]
        if state is not None:
            usable &= state[known.one] == state[known.other]
        groups.join(known.one[usable], known.other[usable])
        for finder in self._finders(limit, state, groups.are_apart):
            members = frames[finder.space.holds[frames]]
            if len(members) < 2 or not finder.space.asks[members].any():
                continue
            tree, failed = finder.tree(members), set[int]()
            self._link_likeliest(finder, members, tree, groups, failed)
            for pairs in finder.across(members, groups.find(members), tree):
                self._link(finder, pairs, groups, failed)
        return groups.find(np.arange(self.size))

    def nearest(
        self, frames: Array, among: Array, limits: Sequence[float], state: Array | None = None
    ) -> Links:
        """For each frame with one `among` within the last of the rising `limits`, the nearest.

        Among very many close frames it may be another, but one within the same of the limits.
        """
        best, partner = np.full(self.size, np.inf), np.full(self.size, -1)

        def align(space: Space, one: Array, other: Array, limit: float) -> None:
            for some in _slices(len(one), space.at_once):
                some = some[best[one[some]] > (limits[0] if limit == limits[-1] else limit)]
                reach = min(limit, best[one[some]].max(initial=0))
                found = self._distances(space, one[some], other[some], reach, limits[0])
                np.minimum.at(best, one[some], found)
                is_best = np.isfinite(found) & (found == best[one[some]])
                partner[one[some][is_best]] = other[some][is_best]

        for finder in self._finders(limits[-1], state, _always):
            for left, right in _sides(finder.space, frames, among):
                bounds, places = finder.nearest(
                    finder.tree(right), left, finder.space.likeliest, rough=False
                )
                slack = finder.radius - limits[-1]
                for rank in range(finder.space.likeliest):
                    may_be_nearer = np.isfinite(bounds[:, rank]) & (
                        bounds[:, rank] - slack < best[left]
                    )
                    pairs = left[may_be_nearer], right[places[may_be_nearer, rank]]
                    for one, other in finder.checked([pairs]):
                        align(finder.space, one, other, limits[-1])
                for limit in limits:  # for the frames that have more candidates than those
                    rest = replace(finder, limit=limit, is_open=partial(_is_beyond, best, limit))
                    unsure = left[(bounds[:, -1] <= rest.radius) & (best[left] > limit)]
                    for one, other in rest.between(unsure, right):
                        align(finder.space, one, other, limit)
        found = frames[partner[frames] >= 0]
        return Links(found, partner[found], best[found])

    def thinned(self, frames: Array, limit: float, state: Array) -> Array:
        """Each frame in turn is kept unless one that is kept already lies within `limit`."""
        is_left, finders = self._mask(frames), []
        for finder in self._finders(limit, state, lambda _, other: is_left[other]):
            members = frames[finder.space.holds[frames]]
            finders.append((finder, members, finder.tree(members)))
        for frame in frames.tolist():
            for finder, members, tree in finders if is_left[frame] else ():
                if finder.space.holds[frame]:
                    others = members[finder.close_to(frame, tree)]
                    others = others[others > frame]
                    for one, other in finder.checked([(np.full(len(others), frame), others)]):
                        is_left[other] = (
                            self._distances(finder.space, one, other, limit, limit) > limit
                        )
        return frames[is_left[frames]]

    def distance(self, one: int, other: int, limit: float, enough: float = 1e-7) -> float:
        pair = np.array([one]), np.array([other])
        shared = [
            s
            for s in self.spaces
            if s.holds[one] and s.holds[other] and s.kind[one] == s.kind[other]
        ]
        return min(
            (float(space.distances(*pair, limit, enough)[0]) for space in shared), default=np.inf
        )

    def _finders(self, limit: float, state: Array | None, is_open: IsOpen) -> Iterator[Candidates]:
        for space in self.spaces:
            kind = numbered(space.kind if state is None else combine(space.kind, state))
            yield Candidates(space, limit, kind, is_open, self.jobs)

    def _link_likeliest(
        self, finder: Candidates, members: Array, tree: cKDTree, groups: Groups, failed: set[int]
    ) -> None:
        """So that a cluster is one group before its pairs are listed."""
        asks = finder.space.asks
        gaps = np.abs(np.diff(finder.points(members), axis=0)).max(axis=1)
        step = np.flatnonzero((gaps <= finder.radius) & asks[members[1:]])  # of a trajectory
        self._link_while_likely(finder, (members[step + 1], members[step]), groups, failed)
        askers = members[tree.indices][asks[members[tree.indices]]]
        _, places = finder.nearest(tree, askers, k=4, rough=True)
        rank, asker = np.nonzero(len(members) > places.T)
        likely = askers[asker], members[places[asker, rank]]
        self._link_while_likely(finder, likely, groups, failed)

    def _link_while_likely(
        self, finder: Candidates, likely: Pairs, groups: Groups, failed: set[int]
    ) -> None:
        tried, before = 0, len(failed)
        for some in _slices(len(likely[0]), finder.space.trial):
            for pairs in finder.checked([(likely[0][some], likely[1][some])]):
                self._link(finder, pairs, groups, failed)
                tried += len(pairs[0])
            if len(failed) - before > 0.6 * max(tried, finder.space.trial):
                return

    def _link(self, finder: Candidates, pairs: Pairs, groups: Groups, failed: set[int]) -> None:
        """One pair of each two groups first, then ever more: a match makes the rest needless."""
        space, limit, share = finder.space, finder.limit, 1
        keys = np.minimum(*pairs) * self.size + np.maximum(*pairs)
        keys = keys[np.sort(np.unique(keys, return_index=True)[1])]
        while len(keys := keys[groups.are_apart(*np.divmod(keys, self.size))]):
            between = combine(*np.sort(groups.find(np.array(np.divmod(keys, self.size))), axis=0))
            is_due = places_in_class(between) < share
            due, keys, share = keys[is_due], keys[~is_due], 4 * share
            due = np.array([key for key in due.tolist() if key not in failed], int)
            for some in _slices(len(due), space.at_once):
                one, other = np.divmod(due[some], self.size)
                is_open = groups.are_apart(one, other)
                is_near = (
                    self._distances(space, one[is_open], other[is_open], limit, limit) <= limit
                )
                groups.join(one[is_open][is_near], other[is_open][is_near])
                failed.update(due[some][is_open][~is_near].tolist())

    def _distances(
        self, space: Space, one: Array, other: Array, limit: float, enough: float
    ) -> Array:
        if not len(one):
            return np.empty(0)
        found = space.distances(one, other, limit, enough)
        if (is_near := found <= limit).any():
            self._found.append(Links(one[is_near], other[is_near], found[is_near]))
        progress.advance(len(one))
        return found

    def _mask(self, frames: Array) -> Array:
        return np.bincount(frames, minlength=self.size) > 0


def _sides(space: Space, frames: Array, among: Array) -> Iterator[tuple[Array, Array]]:
    """So that each pair has a frame that asks."""
    frames, among = frames[space.holds[frames]], among[space.holds[among]]
    asks = space.asks[frames]
    for left, right in ((frames[asks], among), (frames[~asks], among[space.asks[among]])):
        if len(left) and len(right):
            yield left, right


def _slices(total: int, size: int) -> Iterator[Array]:
    return (np.arange(start, min(total, start + size)) for start in range(0, total, size))


def _always(one: Array, other: Array) -> Array:
    return np.ones(len(one), bool)


def _is_beyond(best: Array, limit: float, one: Array, other: Array) -> Array:
    return best[one] > limit
