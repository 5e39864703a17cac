"""What a scan finds, from the results of its parts. The names are the keys of its JSON."""

from dataclasses import dataclass
from typing import TypedDict

from app.scan.duplicates.result import Duplicates, Repeat
from app.scan.expressivity.result import ConfusedFrames, Expressivity
from app.scan.labels.result import LabelChecks
from app.scan.reading.result import FileInSet, Skipped


class Written(TypedDict):
    """The cleaned data set. The lists hold numbers of training frames."""

    path: str
    frames: int  # in the new file
    near_duplicates: list[int]  # left out, as exact or near copies of a kept frame
    leaking: list[int]  # left out, as they repeat a test frame
    bad: list[int]  # left out, as bad frames
    kept_copies: list[int]  # duplicates that stay, since their labels differ


@dataclass(frozen=True, kw_only=True)
class Scan(Expressivity, LabelChecks, Duplicates):
    """The scan of structures. Its fields are those of its three parts, and `written`.

    Frames are counted from 0, through all sources in order.
    """

    written: Written | None


@dataclass(frozen=True)
class GraphScan:
    """The scan of graphs without positions. It has those fields of `Scan` that need no geometry."""

    frames: int
    sources: list[FileInSet]
    layers: int | None
    label: str | None
    duplicates: list[list[int]]
    tests: dict[str, ConfusedFrames]
    repeats: list[Repeat] | None
    test_frames: int | None
    test_sources: list[FileInSet] | None
    undecided: list[str]  # "isomorphic", if two graphs that may be duplicates count as different
    skipped: list[Skipped]
