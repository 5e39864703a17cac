"""What a scan read, and with which settings. The names are keys of its JSON."""

from dataclasses import dataclass
from typing import TypedDict

from app.files.summary import LabelSummary
from app.scan.reading.dataset import Skipped, Source


class Histogram(TypedDict):
    bin_width: float
    neighbours: list[float]  # of an atom, on average, at each distance


@dataclass(frozen=True, kw_only=True)
class DataRead:
    """Frames are counted from 0, through all sources in order."""

    frames: int
    sources: list[Source]
    test_frames: int | None
    test_sources: list[Source] | None
    cutoff: float
    cutoffs: list[float]
    layers: int | None
    group: str
    within: float
    tolerance: float  # the finest of any frame
    coarsest_tolerance: float
    label: str | None
    label_unit: str | None  # of the floors and of differences in the label, where it is known
    labels: LabelSummary  # of the training frames
    what_was_read: str  # the same as a sentence
    distances: Histogram
    skipped: list[Skipped]
    notes: list[str]

    def amount(self, value: float | None) -> str:
        """A floor or a difference in the label, with its unit."""
        return f"{value:.3g} {self.label_unit or ''}".rstrip()
