"""What a scan finds, from the results of its parts. The names are the keys of its JSON."""

from dataclasses import dataclass
from typing import TypedDict

from app.scan.duplicates.result import Duplicates, Repeat
from app.scan.expressivity.result import Confusion, Expressivity
from app.scan.labels.result import LabelChecks
from app.scan.reading.dataset import Skipped, Source


class Written(TypedDict):
    path: str
    frames: int
    near_duplicates: list[int]  # left out
    leaking: list[int]
    bad: list[int]
    kept_copies: list[int]  # duplicates that stay, since their labels differ


@dataclass(frozen=True, kw_only=True)
class Scan(Expressivity, LabelChecks, Duplicates):
    """Frames are counted from 0, through all sources in order."""

    written: Written | None


@dataclass(frozen=True)
class GraphScan:
    """The keys are those of `Scan` that need no geometry."""

    frames: int
    sources: list[Source]
    layers: int | None
    label: str | None
    duplicates: list[list[int]]
    tests: dict[str, Confusion]
    repeats: list[Repeat] | None
    test_frames: int | None
    test_sources: list[Source] | None
    undecided: list[str]  # "isomorphic", if two graphs that may be duplicates count as different
    skipped: list[Skipped]
