"""The few frames that a finding shows, and the lists of all the others."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

from app.geometry.graph import Array, Graph, Pair
from app.oracle.bound import Bound
from app.report.blocks import Arrows, Finding, Kind, ListedFinding, Listing, Structure, Structures
from app.report.structures import difference, from_the_widest_side, turned_alike, twins
from app.report.wording import first_few, spans
from app.scan.names import FrameNames

SHOWN = 3  # cases of one finding, which keeps the page of any data set small
LOOKED_AT = 300  # cases, among which different ones are sought

Columns = Mapping[str, Sequence[str | float]]  # by name, with an entry for each case


@dataclass(frozen=True)
class Cases:
    """Draws and lists frames of a data set, where the test frames follow the training frames.

    Attributes:
        names: Of the frames.
        graph_of: Takes a frame's number.
        within: The Å between two frames that match. None for graphs without positions.
        duplicates: The groups of frames that are one structure.
        near_duplicates: The groups of frames that nearly are.
        forces_of: Takes a frame's number, and returns `[atoms, 3]` in eV/Å, or NaN.
    """

    names: FrameNames
    graph_of: Callable[[int], Graph]
    within: float | None
    duplicates: list[list[int]]
    near_duplicates: Sequence[list[int]] = ()
    forces_of: Callable[[int], Array] | None = None

    @property
    def training_frames(self) -> int:
        return self.names.training_frames

    def labelled(self, frames: Sequence[int]) -> tuple[list[str], list[Graph]]:
        """Copies, so that the result does not hold on to the whole data set."""
        labels = [self.names.label(frame) for frame in frames]
        return labels, [deepcopy(self.graph_of(frame)) for frame in frames]

    def with_forces(self, caption: str, frame: int, atoms: Sequence[int]) -> Structures:
        """One frame with its forces as arrows, and rings on some atoms."""
        [label], [graph] = self.labelled([frame])
        arrows = []
        if self.forces_of is not None:
            arrows.append(Arrows("the file's forces", self.forces_of(frame).copy(), "eV/Å"))
        structure = Structure(label, graph, list(atoms), arrows=arrows)
        return Structures(caption, partial(from_the_widest_side, [structure]), "the atoms at fault")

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

    def different(self, frames: Sequence[int]) -> list[int]:
        """The places of up to `SHOWN` frames in this list, of which no two repeat each other.

        The first, the last and the middle one are tried first, and other elements are preferred.
        """
        step = 1 + len(frames) // LOOKED_AT
        places = [0, len(frames) - 1, len(frames) // 2, *range(0, len(frames), step)]
        candidates = {frames[place] for place in places}
        groups = {frame: frame for frame in candidates}
        for group in [*self.duplicates, *self.near_duplicates]:
            groups |= dict.fromkeys(candidates.intersection(group), group[0])
        elements = {frame: set(self.graph_of(frame).z.tolist()) for frame in candidates}
        chosen: list[int] = []
        for needs_other_elements in (True, False):
            for place in places:
                frame = frames[place]
                earlier = [frames[each] for each in chosen]
                if needs_other_elements and elements[frame] in map(elements.get, earlier):
                    continue
                if groups[frame] not in map(groups.get, earlier) and len(chosen) < SHOWN:
                    chosen.append(place)
        return sorted(chosen)

    def listing(
        self, title: str, key: str, frames: Mapping[str, Sequence[int]], more: Columns
    ) -> Listing:
        """A row for each case.

        Args:
            title: What the rows are.
            key: Names the CSV file.
            frames: Each case's frames, by what goes before their columns' names, such as "test ".
            more: The further columns.
        """
        columns = {}
        for noun, numbers in frames.items():
            for name, column in self.names.columns(noun, numbers).items():
                columns[name] = partial(map, column, numbers)
        make = partial(_rows, list(columns.values()), list(more.values()))
        return Listing(title, f"{key}.csv", [*columns, *more], make)

    def of_groups(self, key: str, groups: Sequence[Sequence[int]]) -> Listing:
        frames = [frame for group in groups for frame in group]
        more = {
            "group": [number for number, group in enumerate(groups) for _ in group],
            "frames in the group": [len(group) for group in groups for _ in group],
        }
        return self.listing("All these frames", key, {"": frames}, more)


def _rows(of_frames: Sequence[Callable], more: Sequence[Sequence]) -> list[tuple]:
    return list(zip(*(column() for column in of_frames), *more, strict=True))


def listed_finding(
    key: str, kind: Kind, head: str, lines: list[str], shown: list, listing: Listing
) -> Finding:
    return ListedFinding(key, kind, "\n".join([head, *first_few(lines)]), shown, listing)


def frame_lists(classes: Sequence[Sequence[int]]) -> list[str]:
    return [f"frames {spans(frames, most=8)}" for frames in classes]
