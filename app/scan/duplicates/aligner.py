"""Superimposing pairs of frames, with a record of the matches."""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import Array
from app.report import progress
from app.scan.duplicates.links import Links
from app.scan.duplicates.spaces import Space


class Aligner:
    """Measures distances for the searches, and keeps each match so that later ones can use it."""

    def __init__(self) -> None:
        self._matches: list[Links] = []

    @property
    def links(self) -> Links:
        """All the matches found so far."""
        links = Links.joined(self._matches)
        self._matches = [links]
        return links

    def distances(
        self, space: Space, first: Array, second: Array, limit: float, enough: float
    ) -> Array:
        """Measure some pairs as `Space.distances` does, and record those within `limit`."""
        if not len(first):
            return np.empty(0)
        distances = space.distances(first, second, limit, enough)
        is_match = distances <= limit
        if is_match.any():
            self._matches.append(Links(first, second, distances).select(is_match))
        progress.advance(len(first))
        return distances


def in_batches(first: Array, second: Array, size: int) -> Iterator[tuple[Array, Array]]:
    """Go through some pairs, `size` of them at a time."""
    for start in range(0, len(first), size):
        yield first[start : start + size], second[start : start + size]
