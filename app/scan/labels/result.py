"""What is wrong with a data set's labels. The names are keys of the scan's JSON."""

from dataclasses import dataclass
from typing import TypedDict

from app.scan.reading.result import DataRead


class Suspect(TypedDict):
    """Two frames of nearly one shape whose labels differ."""

    frame: int
    other_frame: int
    other_is_test: bool
    distance: float
    label_difference: float


class BadFrame(TypedDict):
    frame: int
    is_test: bool
    reason: str


@dataclass(frozen=True, kw_only=True)
class LabelChecks(DataRead):
    suspect_labels: list[Suspect]
    bad_frames: list[BadFrame]
    label_warnings: list[str]
