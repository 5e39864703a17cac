"""The SCF cycles that failed, in the outputs that ASE reads. ASE passes on their energies."""

import re
from dataclasses import replace
from typing import NamedTuple

from app.files.frame import Frame


class Wording(NamedTuple):
    """Patterns in a program's output."""

    failure: str
    energy: str  # the line that ends an SCF, after any word of its failure


WORDINGS = {
    "orca-output": Wording(
        r"SCF NOT CONVERGED|[Ww]avefunction (IS NOT (YET|FULLY) CONVERGED|not fully converged)",
        r"FINAL SINGLE POINT ENERGY.*",
    ),
    "nwchem-out": Wording(r"Calculation failed to converge", r"Total (?:DFT|SCF) energy =.*"),
    "gamess-us-out": Wording(r"SCF IS UNCONVERGED", r"FINAL .* ENERGY IS.*"),
    "castep-castep": Wording(r"system has not reached the groundstate", r"Final energy.*=.*"),
    "abinit-out": Wording(r"was not enough SCF cycles to converge", r"(?m)^\s+etotal\d*\s+-?\d.*"),
    "gpaw-out": Wording(r"Did not converge", r"Extrapolated:.*"),
}
SOMEWHERE = "Its output reports an SCF that did not converge, in this step or in another."


def with_outcome(frame: Frame, has_converged: bool) -> Frame:
    return replace(frame, properties={**frame.properties, "scf_converged": has_converged})


def with_failures(frames: list[Frame], text: str, wording: Wording) -> list[Frame]:
    """Mark the frames whose SCF failed.

    Args:
        frames: Those that ASE has read from the output, which are all its steps or only the last.
        text: The output.
    """
    if not re.search(wording.failure, text):
        return frames
    outcomes = []
    start = 0
    for line in re.finditer(wording.energy, text):
        outcomes.append(not re.search(wording.failure, text[start : line.end()]))
        start = line.end()
    ends_in_failure = bool(re.search(wording.failure, text[start:]))
    if ends_in_failure and len(outcomes) != len(frames):
        outcomes.append(False)
    if len(frames) == 1:
        return [with_outcome(frames[0], outcomes[-1] and not ends_in_failure)]
    if len(frames) == len(outcomes):
        return list(map(with_outcome, frames, outcomes))
    return [replace(frame, notes=[*frame.notes, SOMEWHERE]) for frame in frames]
