"""Pairs of frames that match, and the groups that they join."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from app.geometry.graph import Array

Pairs = tuple[Array, Array]  # the first and the second frame of each pair
IsOpen = Callable[[Array, Array], Array]  # which of some pairs could still change the answer


@dataclass(frozen=True)
class Links:
    """Matches between frames. Each field is `[links]`.

    Attributes:
        frame: One frame of each match. In the answer of a search, it is the one asked about.
        partner: The frame that it matches.
        distance: Between the two, in Å.
    """

    frame: Array
    partner: Array
    distance: Array

    @staticmethod
    def joined(parts: Sequence["Links"]) -> "Links":
        """The links of all the parts, of which there may be none."""
        return Links(
            frame=np.concatenate([np.empty(0, int), *(part.frame for part in parts)]),
            partner=np.concatenate([np.empty(0, int), *(part.partner for part in parts)]),
            distance=np.concatenate([np.empty(0), *(part.distance for part in parts)]),
        )

    def select(self, chosen: Array) -> "Links":
        """Some of the links, by a mask or by their places."""
        return Links(self.frame[chosen], self.partner[chosen], self.distance[chosen])

    def shortest_of_each_frame(self) -> "Links":
        shortest_first = self.select(np.argsort(self.distance, kind="stable"))
        _, first_places = np.unique(shortest_first.frame, return_index=True)
        return shortest_first.select(first_places)


class FrameGroups:
    """Disjoint groups of frames (a union-find structure), for many look-ups at once.

    Each frame points to an earlier one of its group. The first, the root, points to itself.
    """

    def __init__(self, frames: int) -> None:
        self.parent = np.arange(frames)

    def roots(self, frames: Array) -> Array:
        """The first frame of the group of each of these frames."""
        ancestors = self.parent[frames]
        while True:
            higher = self.parent[ancestors]
            if (higher == ancestors).all():
                break
            self.parent[ancestors] = self.parent[higher]  # a short cut for later look-ups
            ancestors = self.parent[ancestors]
        self.parent[frames] = ancestors
        return ancestors

    def all_roots(self) -> Array:
        return self.roots(np.arange(len(self.parent)))

    def are_apart(self, first: Array, second: Array) -> Array:
        """For each pair, whether its frames are in different groups."""
        return self.roots(first) != self.roots(second)

    def join(self, first: Array, second: Array) -> None:
        """Merge the groups of the two frames of each pair."""
        is_apart = self.are_apart(first, second)
        while is_apart.any():  # a root that is in several pairs joins one of them in each round
            first = self.roots(first[is_apart])
            second = self.roots(second[is_apart])
            np.minimum.at(self.parent, np.maximum(first, second), np.minimum(first, second))
            is_apart = self.are_apart(first, second)
