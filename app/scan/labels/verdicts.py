"""What the checks yield, before it is sorted into a result."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from app.scan.labels.result import SetFault


class FaultKind(StrEnum):
    """Why a frame is bad. Of a frame's faults the first in this list is named."""

    NOT_A_NUMBER = "not_a_number"
    OVERLAP = "overlap"
    UNCONVERGED = "unconverged"
    LOST_CELL = "lost_cell"
    SWAPPED_ELEMENTS = "swapped_elements"
    ZERO_FORCES = "zero_forces"
    FORCES_SIGN = "forces_sign"
    FORCES_UNIT = "forces_unit"
    HUGE_FORCE = "huge_force"
    ENERGY_UNIT = "energy_unit"
    STRESS_SIGN = "stress_sign"
    STRESS_UNIT = "stress_unit"
    NET_FORCE = "net_force"
    NET_TORQUE = "net_torque"
    FORCES_MISFIT = "forces_misfit"
    ENERGY_OFFSET = "energy_offset"
    STRESS_MISFIT = "stress_misfit"
    ISOLATED_ATOM = "isolated_atom"
    MISSING_LABEL = "missing_label"


class Fault(NamedTuple):
    """One fault of one frame.

    Attributes:
        frame: Counted through the training frames and then the test frames.
        kind: Its cause, as far as that is known.
        reason: A clause that follows "frame 5: ".
        atoms: The atoms concerned, or none if it is the whole frame.
        size: Orders the faults of one kind, the largest first.
    """

    frame: int
    kind: FaultKind
    reason: str
    atoms: tuple[int, ...] = ()
    size: float = 0.0


@dataclass
class Verdicts:
    """What some checks have found."""

    faults: list[Fault] = field(default_factory=list)
    set_faults: list[SetFault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    judged_frames: int = 0  # those that a fit was compared with

    def add(self, more: "Verdicts") -> None:
        self.faults += more.faults
        self.set_faults += more.set_faults
        self.notes += more.notes
        self.judged_frames += more.judged_frames
