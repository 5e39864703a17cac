"""What a scan read, and with which settings. The names are keys of its JSON."""

from dataclasses import dataclass
from typing import TypedDict

from app.files.summary import LabelSummary


class FileInSet(TypedDict):
    """A file of the data set, and the number that its first frame has in the set."""

    path: str
    first_frame: int


class Skipped(TypedDict):
    """A file that could not be read, and why."""

    path: str
    reason: str


class Histogram(TypedDict):
    """The distances between the atoms of the training frames, up to the largest cutoff."""

    bin_width: float  # Å
    neighbours: list[float]  # of an atom, on average, in each bin


@dataclass(frozen=True, kw_only=True)
class DataRead:
    """The data and the settings of a scan. Frames count from 0, through all sources in order.

    Attributes:
        frames: The number of training frames.
        sources: Their files.
        test_frames: The number of test frames, or None without a test set.
        test_sources: Their files.
        cutoff: The first of the `cutoffs`, which is reported in full.
        cutoffs: In Å.
        layers: The model's depth, or None for any depth.
        group: "O3" if mirror images count as one structure, and else "SO3".
        within: In Å. Frames that are closer than this are near-duplicates.
        tolerance: In Å, the finest of any frame. Frames this close are one structure.
        coarsest_tolerance: In Å, that of the frame that was written with the fewest digits.
        label: The name of the label for which floors are given, if there is one.
        label_unit: That of the floors and of differences in the label, where it is known.
        labels: Which labels the training frames have, and where they were read from.
        what_was_read: The same as a sentence.
        distances: Their histogram.
        skipped: The files that could not be read.
        notes: Remarks that are no finding of their own.
    """

    frames: int
    sources: list[FileInSet]
    test_frames: int | None
    test_sources: list[FileInSet] | None
    cutoff: float
    cutoffs: list[float]
    layers: int | None
    group: str
    within: float
    tolerance: float
    coarsest_tolerance: float
    label: str | None
    label_unit: str | None
    labels: LabelSummary
    what_was_read: str
    distances: Histogram
    skipped: list[Skipped]
    notes: list[str]

    def amount(self, value: float | None) -> str:
        """Write a floor or a difference in the label with its unit, such as "0.012 eV"."""
        if not self.label_unit:
            return f"{value:.3g}"
        return f"{value:.3g} {self.label_unit}"
