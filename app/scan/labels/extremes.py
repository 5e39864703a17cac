"""Labels that no matter has. These rules need no fit, and so reach the frames that it cannot."""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import Array, lengths
from app.scan.labels.labelled import FramesToJudge
from app.scan.labels.result import Repair, SetFault
from app.scan.labels.verdicts import Fault, FaultKind

UNSTRAINED = 0.75  # in covalent radii. With no tighter contact, forces stay under about 50 eV/Å
HUGE_FORCE = 200.0  # eV/Å
HUGE_STRESS = 20.0  # eV/Å³, or 3 TPa
STANDS_OUT = 30.0  # times the larger labels of the set, which may all be in another unit
LEAST_STRESSES = 8
HIGH_STRESS = 0.5  # eV/Å³. Few sets of many elements have a quarter of their frames above 80 GPa


def huge_labels(data: FramesToJudge, tightest: Array) -> Iterator[Fault]:
    """`tightest` is each frame's closest contact, in covalent radii."""
    is_unstrained = tightest > UNSTRAINED
    sizes = lengths(data.forces)
    largest = np.maximum.reduceat(sizes, data.frames.start)
    for frame in np.flatnonzero(is_unstrained & _is_huge(largest, HUGE_FORCE)).tolist():
        atom = int(sizes[data.atoms_of(np.array([frame]))].argmax())
        reason = f"a force of {largest[frame]:.3g} eV/Å on atom {atom}, with no close contact"
        yield Fault(frame, FaultKind.HUGE_FORCE, reason, (atom,), float(largest[frame]))
    stress = np.abs(data.stress).max(axis=1)
    for frame in np.flatnonzero(is_unstrained & _is_huge(stress, HUGE_STRESS)).tolist():
        reason = f"a stress of {stress[frame]:.3g} eV/Å³, with no close contact"
        yield Fault(frame, FaultKind.STRESS_MISFIT, reason, (), float(stress[frame]))


def huge_stresses_throughout(data: FramesToJudge, tightest: Array) -> list[SetFault]:
    """For a set too small or too uniform for a fit to tell the unit."""
    stress = np.abs(data.stress[tightest > UNSTRAINED]).max(axis=1)
    stress = stress[stress > 0]
    if not len(stress) or np.median(stress) < HUGE_STRESS:
        return []
    reason = (
        f"Half of the stresses are above {np.median(stress):.2g} eV/Å³, which no matter bears "
        "without close contacts. They have another unit, such as kbar or bar."
    )
    repairs = [Repair(setting="stress_unit", value="UNIT")]
    if data.reading.is_stated("stress") or data.reading.is_virial:
        repairs = []
    return [SetFault(kind="unit", labels=["stress"], is_test=False, reason=reason, repairs=repairs)]


def high_stress_notes(data: FramesToJudge, tightest: Array) -> list[str]:
    """For a set that no fit has judged."""
    stress = np.abs(data.stress[tightest > UNSTRAINED]).max(axis=1)
    stress = stress[stress > 0]
    if len(stress) < LEAST_STRESSES or np.quantile(stress, 0.75) < HIGH_STRESS:
        return []
    return [
        f"A quarter of the stresses are above {np.quantile(stress, 0.75):.2g} eV/Å³, which is far "
        "beyond ordinary matter. If they are in GPa or kbar, name that unit."
    ]


def _is_huge(values: Array, least: float) -> Array:
    known = values[values > 0]
    if not len(known):
        return np.zeros(len(values), bool)
    return values > max(least, STANDS_OUT * np.quantile(known, 0.7))
