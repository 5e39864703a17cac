"""What repeats in a data set. The names are keys of the scan's JSON."""

from dataclasses import dataclass
from typing import TypedDict

from app.scan.reading.result import DataRead


class Repeat(TypedDict):
    """A test frame that is a copy of a training frame. Each counts from 0 in its own set."""

    test_frame: int
    training_frame: int


class NearRepeat(Repeat):
    """A test frame that is close to a training frame."""

    distance: float  # Å


class Count(TypedDict):
    """How many frames have a match within a distance."""

    within: float  # Å
    frames: int  # test frames close to a training frame; without any, frames close to another


class States(TypedDict):
    """Frames of one geometry in several states, and what ignoring those costs."""

    classes: list[list[int]]
    rmse_floor: float | None  # of a model that sees geometry alone, in the label's unit


@dataclass(frozen=True, kw_only=True)
class Duplicates(DataRead):
    """The frames that repeat.

    Attributes:
        duplicates: The groups of training frames that are one structure in one state.
        duplicates_rmse_floor: The error that their differing labels leave, in the label's unit.
        repeats: The test frames that are copies of a training frame. None without a test set.
        near_duplicates: The groups of training frames that steps of up to `within` Å join.
        near_repeats: The test frames that lie `within` of a training frame.
        near_counts: How many frames have a match, at a few distances up to `within`.
        charge_and_spin: The frames that differ only in their state.
        has_several_states: If so, frames repeat only those in their own state.
    """

    duplicates: list[list[int]]
    duplicates_rmse_floor: float | None
    repeats: list[Repeat] | None
    near_duplicates: list[list[int]]
    near_repeats: list[NearRepeat] | None
    near_counts: list[Count]
    charge_and_spin: States
    has_several_states: bool
