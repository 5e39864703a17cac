"""The SCF cycles that failed, in the outputs that ASE reads. ASE passes on their energies."""

import re
from dataclasses import replace
from typing import NamedTuple

from app.files.frame import Frame


class ScfPatterns(NamedTuple):
    """The regular expressions by which a program's output shows the outcome of an SCF.

    Attributes:
        failure: What it prints when one has not converged.
        energy: The line that ends one, after any word of its failure.
    """

    failure: str
    energy: str


# By ASE's name for the format.
SCF_PATTERNS = {
    "orca-output": ScfPatterns(
        r"SCF NOT CONVERGED|[Ww]avefunction (IS NOT (YET|FULLY) CONVERGED|not fully converged)",
        r"FINAL SINGLE POINT ENERGY.*",
    ),
    "nwchem-out": ScfPatterns(r"Calculation failed to converge", r"Total (?:DFT|SCF) energy =.*"),
    "gamess-us-out": ScfPatterns(r"SCF IS UNCONVERGED", r"FINAL .* ENERGY IS.*"),
    "castep-castep": ScfPatterns(r"system has not reached the groundstate", r"Final energy.*=.*"),
    "abinit-out": ScfPatterns(
        r"was not enough SCF cycles to converge", r"(?m)^\s+etotal\d*\s+-?\d.*"
    ),
    "gpaw-out": ScfPatterns(r"Did not converge", r"Extrapolated:.*"),
}
SOMEWHERE = "Its output reports an SCF that did not converge, in this step or in another."


def with_outcome(frame: Frame, has_converged: bool) -> Frame:
    """The frame with the property `scf_converged`."""
    return replace(frame, properties={**frame.properties, "scf_converged": has_converged})


def with_failures(frames: list[Frame], text: str, patterns: ScfPatterns) -> list[Frame]:
    """Mark the frames whose SCF failed.

    Args:
        frames: Those that ASE has read from the output, which are all its steps or only the last.
        text: The output.
        patterns: Those of its program.
    """
    if not re.search(patterns.failure, text):
        return frames
    outcomes = []
    start = 0
    for line in re.finditer(patterns.energy, text):
        cycles = text[start : line.end()]
        outcomes.append(not re.search(patterns.failure, cycles))
        start = line.end()
    ends_in_failure = bool(re.search(patterns.failure, text[start:]))
    if ends_in_failure and len(outcomes) != len(frames):
        outcomes.append(False)
    if len(frames) == 1:
        return [with_outcome(frames[0], outcomes[-1] and not ends_in_failure)]
    if len(frames) == len(outcomes):
        pairs = zip(frames, outcomes, strict=True)
        return [with_outcome(frame, has_converged) for frame, has_converged in pairs]
    return [replace(frame, notes=[*frame.notes, SOMEWHERE]) for frame in frames]
