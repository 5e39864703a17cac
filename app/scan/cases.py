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
from app.scan.names import Column, FrameNames

SHOWN = 3  # cases of one finding, which keeps the page of any data set small
LOOKED_AT = 300  # cases, among which different ones are sought

Columns = Mapping[str, Sequence[str | float]]  # by heading, with an entry for each case


@dataclass(frozen=True)
class Cases:
    """Draws and lists frames of a data set, where the test frames follow the training frames.

    Attributes:
        names: Of the frames.
        graph_of: Takes a frame's number.
        within: The most Å between two frames that match. None for graphs without positions.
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
        """The frames' names and graphs: copies, so that a result does not keep the whole set."""
        labels = [self.names.label(frame) for frame in frames]
        graphs = [deepcopy(self.graph_of(frame)) for frame in frames]
        return labels, graphs

    def with_forces(self, caption: str, frame: int, atoms: Sequence[int]) -> Structures:
        """Draw one frame with its forces as arrows, and rings on some atoms."""
        [label], [graph] = self.labelled([frame])
        arrows = []
        if self.forces_of is not None:
            arrows.append(Arrows("the file's forces", self.forces_of(frame).copy(), "eV/Å"))
        structure = Structure(label, graph, list(atoms), arrows=arrows)
        return Structures(caption, partial(from_the_widest_side, [structure]), "the atoms at fault")

    def twins(self, caption: str, frames: Sequence[int]) -> Structures:
        """Draw the first two of some frames that match."""
        labels, graphs = self.labelled(frames[:2])
        if self.within is None:
            return Structures(caption, partial(turned_alike, labels, graphs))
        return twins(caption, labels, graphs, self.within)

    def unlike(
        self, caption: str, frames: Sequence[int], bound: Bound, tolerance: float | None
    ) -> Structures:
        """Draw two different structures of a class, with their difference marked.

        Args:
            caption: Of the picture.
            frames: The class, which may hold duplicates too.
            bound: The test and the cutoff by which the difference is found.
            tolerance: In Å, or None for graphs without positions.
        """
        copies_of_first = {frames[0]}
        for group in self.duplicates:
            if frames[0] in group:
                copies_of_first.update(group)
        different = min(set(frames) - copies_of_first, default=frames[-1])
        labels, (first, second) = self.labelled([frames[0], different])
        if tolerance is None:
            pair = Pair((first, second))
        else:
            pair = Pair((first, second), tolerance=tolerance, rounded=True)
        return difference(caption, pair, bound, labels)

    def different(self, frames: Sequence[int]) -> list[int]:
        """The places of up to `SHOWN` frames in this list, of which no two repeat each other.

        The first, the last and the middle one are tried first, and other elements are preferred.
        """
        step = 1 + len(frames) // LOOKED_AT
        places = [0, len(frames) - 1, len(frames) // 2, *range(0, len(frames), step)]
        candidates = {frames[place] for place in places}
        group_of = {frame: frame for frame in candidates}
        for group in [*self.duplicates, *self.near_duplicates]:
            for frame in candidates.intersection(group):
                group_of[frame] = group[0]
        elements_of = {frame: frozenset(self.graph_of(frame).z.tolist()) for frame in candidates}

        chosen: list[int] = []
        shown_groups = set()
        shown_elements = set()
        for needs_new_elements in (True, False):
            for place in places:
                frame = frames[place]
                if len(chosen) == SHOWN or group_of[frame] in shown_groups:
                    continue
                if needs_new_elements and elements_of[frame] in shown_elements:
                    continue
                chosen.append(place)
                shown_groups.add(group_of[frame])
                shown_elements.add(elements_of[frame])
        return sorted(chosen)

    def listing(
        self, title: str, key: str, frames: Mapping[str, Sequence[int]], more: Columns
    ) -> Listing:
        """List every case in a row of its own. The rows are only made if a page asks for them.

        Args:
            title: What the rows are.
            key: Names the CSV file.
            frames: Each case's frames, by what goes before their headings, such as "test ".
            more: The further columns.
        """
        frame_columns = {}
        for prefix, numbers in frames.items():
            for heading, column in self.names.columns(prefix, numbers).items():
                frame_columns[heading] = (column, numbers)
        make_rows = partial(_rows, list(frame_columns.values()), more)
        return Listing(title, f"{key}.csv", [*frame_columns, *more], make_rows)

    def of_groups(self, key: str, groups: Sequence[Sequence[int]]) -> Listing:
        """List every frame of these groups, with the number and the size of its group."""
        frames: list[int] = []
        group_numbers = []
        group_sizes = []
        for number, group in enumerate(groups):
            frames += group
            group_numbers += [number] * len(group)
            group_sizes += [len(group)] * len(group)
        more = {"group": group_numbers, "frames in the group": group_sizes}
        return self.listing("All these frames", key, {"": frames}, more)


def _rows(frame_columns: list[tuple[Column, Sequence[int]]], more: Columns) -> list[tuple]:
    columns = []
    for column, frames in frame_columns:
        columns.append([column(frame) for frame in frames])
    return list(zip(*columns, *more.values(), strict=True))


def listed_finding(
    key: str, kind: Kind, head: str, lines: list[str], shown: list, listing: Listing
) -> Finding:
    """A finding with many cases.

    Args:
        key, kind: As for any finding.
        head: Its first line.
        lines: One for each case, of which the first few are printed.
        shown: The pictures of a few cases.
        listing: All the cases, for a page.
    """
    text = "\n".join([head, *first_few(lines)])
    return ListedFinding(key, kind, text, shown, listing)


def frame_lists(classes: Sequence[Sequence[int]]) -> list[str]:
    """A line for each class, which names its first frames."""
    return [f"frames {spans(frames, most=8)}" for frames in classes]
