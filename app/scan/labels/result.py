"""What is wrong with a data set's labels. The names are keys of the scan's JSON."""

from dataclasses import dataclass

from typing_extensions import TypedDict  # which pydantic needs, to check a stored one

from app.scan.reading.result import DataRead


class Suspect(TypedDict):
    """Two frames of nearly one shape whose labels differ."""

    frame: int
    other_frame: int
    other_is_test: bool
    distance: float
    label_difference: float


class BadFrame(TypedDict):
    frame: int  # counted in the test set if `is_test`
    is_test: bool
    kind: str
    atoms: list[int]
    reason: str


class Repair(TypedDict):
    """A setting for reading the files, such as `flip` and `forces`."""

    setting: str
    value: str


class SetFault(TypedDict):
    """A fault of most frames, which leaving frames out would not cure."""

    kind: str  # sign, unit, shifted_labels, wrong_cells, length_unit or misfit
    labels: list[str]  # those at fault: energy, forces or stress
    is_test: bool  # whether only the test set has it
    reason: str  # whole sentences, which name no flag
    repairs: list[Repair]  # to be given together. Empty if only a new file repairs it


@dataclass(frozen=True, kw_only=True)
class LabelChecks(DataRead):
    suspect_labels: list[Suspect]
    bad_frames: list[BadFrame]
    set_faults: list[SetFault]
    label_warnings: list[str]  # the same, each as a text that names the flags
    judged_frames: int  # those that a fit was compared with, test frames included
