"""The few frames that a finding shows, and the lines that list the others."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

from app.geometry.graph import Graph, Pair
from app.geometry.motion import rotated
from app.oracle.bound import Bound
from app.report.blocks import Finding, Kind, Structure, Structures
from app.report.structures import difference, turned_alike, twins, widest_view
from app.report.wording import first_few, spans

SHOWN = 3  # cases of one finding, which keeps the page of any data set small


@dataclass(frozen=True)
class Cases:
    """Draws frames of a data set.

    Attributes:
        training_frames: Their number. The test frames are counted on from there.
        graph_of: Takes a frame's number.
        within: The Å between two frames that match. None for graphs without positions.
        duplicates: The groups of frames that are one structure.
    """

    training_frames: int
    graph_of: Callable[[int], Graph]
    within: float | None
    duplicates: list[list[int]]

    def labelled(self, frames: Sequence[int]) -> tuple[list[str], list[Graph]]:
        """Copies, so that the result does not hold on to the whole data set."""
        size = self.training_frames
        labels = [f"test frame {i - size}" if i >= size else f"frame {i}" for i in frames]
        return labels, [deepcopy(self.graph_of(frame)) for frame in frames]

    def alone(self, frame: int, marked_atoms: Sequence[int] = ()) -> Callable[[], list[Structure]]:
        """One frame from its widest side, with rings on some atoms."""
        [label], [graph] = self.labelled([frame])
        return [Structure(label, rotated(graph, widest_view(graph)), list(marked_atoms))].copy

    def twins(self, caption: str, frames: Sequence[int]) -> Structures:
        if self.within is None:
            return Structures(caption, partial(turned_alike, *self.labelled(frames[:2])))
        return twins(caption, *self.labelled(frames[:2]), self.within)

    def unlike(
        self, caption: str, frames: Sequence[int], bound: Bound, tolerance: float | None
    ) -> Structures:
        """Two different structures of a class, which may hold duplicates too."""
        copies = next((group for group in self.duplicates if frames[0] in group), frames[:1])
        different = min(set(frames) - set(copies), default=frames[-1])
        labels, (first, second) = self.labelled([frames[0], different])
        pair = Pair((first, second))
        if tolerance is not None:
            pair = Pair((first, second), tolerance=tolerance, rounded=True)
        return difference(caption, pair, bound, labels)


def listed_finding(key: str, kind: Kind, head: str, lines: list[str], shown: list) -> Finding:
    return Finding(key, kind, "\n".join([head, *first_few(lines)]), shown)


def frame_lists(classes: Sequence[Sequence[int]]) -> list[str]:
    return [f"frames {spans(frames, most=8)}" for frames in classes]
