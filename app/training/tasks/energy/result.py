"""What a fit finds, as `result.json` holds it."""

from dataclasses import dataclass

from app.files.summary import LabelSummary
from app.limits.result import Limits
from app.oracle.bound import Bound
from app.oracle.orders import Need
from app.scan.expressivity.result import Twist
from app.scan.labels.result import BadFrame


@dataclass(frozen=True)
class Floor:
    """In eV a frame."""

    energy_rmse: float  # no model under the bound can go below it
    energy_rmse_in_practice: float  # with the twists that the bound sees only through noise


@dataclass(frozen=True)
class Errors:
    """In eV a frame, eV/Å and eV/Å³. None where the frames lack that label."""

    energy_rmse: float
    energy_mae: float
    energy_baseline: float  # the RMSE of the reference energies alone
    forces_rmse: float | None = None
    forces_mae: float | None = None
    stress_rmse: float | None = None
    stress_mae: float | None = None


@dataclass(frozen=True)
class Worst:
    frame: int  # in the test file, or else in the one file
    energy_error: float
    forces_rmse: float | None


@dataclass(frozen=True)
class Fit:
    task: str
    model: str
    data: str
    labels: LabelSummary  # of all frames in `data.path`
    what_was_read: str  # the same as a sentence
    left_out: list[BadFrame]  # of `data.path`, as bad
    steps: int
    frames: dict[str, int]  # for training, validation and the test
    test_frames: list[int]
    test: Errors
    floor: Floor
    bound: Bound
    needs: list[Need]  # of the labels, at this cutoff
    blind_twists: list[Twist]
    limits: Limits | None  # by linear fits of the training frames; None where those are too few
    is_undertrained: bool | None  # a linear fit that sees no more does clearly better
    worst: list[Worst]
    notes: list[str]
