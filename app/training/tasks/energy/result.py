"""What a fit finds, as `result.json` holds it."""

from dataclasses import dataclass, field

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
    energy_rmse_per_atom: float  # in eV an atom
    energy_mae_per_atom: float
    forces_rmse: float | None = None
    forces_mae: float | None = None
    stress_rmse: float | None = None
    stress_mae: float | None = None


@dataclass(frozen=True)
class OfKind:
    """The errors on the test frames of one `config_type`, in eV an atom and eV/Å."""

    config_type: str
    frames: int
    energy_rmse_per_atom: float
    forces_rmse: float | None


@dataclass(frozen=True)
class OfElement:
    """The forces on the test frames' atoms of one element, in eV/Å."""

    element: str
    atoms: int
    forces_rmse: float
    forces_rms: float  # of the labels themselves


@dataclass(frozen=True)
class Worst:
    frame: int  # in the test file, or else in the one file
    energy_error: float
    forces_rmse: float | None


@dataclass(frozen=True, kw_only=True)
class Fit:
    """What needs the training run is None or empty in the result of `gwl test`."""

    task: str
    model: str
    data: str
    labels: LabelSummary  # of all frames in `data.path`
    what_was_read: str  # the same as a sentence
    left_out: list[BadFrame] = field(default_factory=list)  # of `data.path`, as bad
    steps: int
    frames: dict[str, int]  # for training, validation and the test
    test_frames: list[int]
    training: Errors | None = None
    validation: Errors | None = None
    test: Errors
    by_config_type: list[OfKind]
    by_element: list[OfElement]
    floor: Floor
    bound: Bound
    needs: list[Need]  # of the labels, at this cutoff
    blind_twists: list[Twist]
    late_gain: float | None = None  # the share of the validation error that the last half removed
    limits: Limits | None = None  # by linear fits of the training frames, if those are enough
    is_undertrained: bool | None = None  # a linear fit that sees no more does clearly better
    worst: list[Worst]
    notes: list[str]
