"""What repeats in a data set. The names are keys of the scan's JSON."""

from dataclasses import dataclass
from typing import TypedDict

from app.scan.reading.result import DataRead


class Repeat(TypedDict):
    test_frame: int
    training_frame: int


class NearRepeat(Repeat):
    distance: float


class Count(TypedDict):
    within: float
    frames: int  # test frames with a training frame this close; without any, frames with another


class States(TypedDict):
    """Frames of one geometry in several states, and what ignoring those costs."""

    classes: list[list[int]]
    rmse_floor: float | None


@dataclass(frozen=True, kw_only=True)
class Duplicates(DataRead):
    duplicates: list[list[int]]
    duplicates_rmse_floor: float | None
    repeats: list[Repeat] | None
    near_duplicates: list[list[int]]
    near_repeats: list[NearRepeat] | None
    near_counts: list[Count]
    charge_and_spin: States
    has_several_states: bool  # if so, frames repeat only those in their own state
