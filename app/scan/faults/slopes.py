"""Forces and stress that are too large, do not balance, or contradict the energies."""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import Array
from app.scan.faults.evidence import Evidence, Fault
from app.scan.faults.peers import OUTLIER, outliers, robust_fit
from app.scan.reading.label_table import LABELS
from app.scan.reading.work import GPA

HUGE_FORCE, LEAST_NET_FORCE = 10.0, 0.2  # eV/Å
HUGE_STRESS, LEAST_PRESSURE = 0.1, 0.002  # eV/Å³
ENOUGH_FOR_A_TREND = 40  # frames


def huge_forces(seen: Evidence) -> Iterator[Fault]:
    largest = seen.data.readings.largest_force
    for some in seen.groups:
        for one in outliers(some, largest, seen.shape):
            usual = largest[one.peers].max()
            if largest[one.frame] > max(HUGE_FORCE, OUTLIER * usual):
                reason = f"a force of {largest[one.frame]:.3g}, where frames like it have"
                yield Fault(one.frame, f"{reason} at most {usual:.2g}", largest[one.frame])


def unbalanced(seen: Evidence) -> Iterator[Fault]:
    """In a field, or with held atoms, most frames have a net force."""
    readings = seen.data.readings
    least = LEAST_NET_FORCE + 0.02 * readings.rms_force * np.sqrt(seen.data.frames.size)
    sums = {"its forces sum to": readings.net_force}
    sums["its forces turn the molecule, with a torque over its radius of"] = readings.net_torque
    for words, values in sums.items():
        if len(known := values[np.isfinite(values)]) > 2:
            limit = np.maximum(least, 30 * (usual := np.median(known)))
            for frame in np.flatnonzero(values > limit):
                reason = f"{words} {values[frame]:.3g}, where the usual is {usual:.1g}"
                yield Fault(frame, reason, values[frame])


def stresses(seen: Evidence) -> Iterator[Fault]:
    mean, norm = seen.data.readings.stress.T
    among_all = np.arange(len(norm)), 10 * HUGE_STRESS
    for some, least in (*((some, HUGE_STRESS) for some in seen.groups), among_all):
        for one in outliers(some, norm, seen.shape_and_forces):
            times = norm[one.frame] / max(one.usual, 1e-4)
            if times > GPA / 5 and norm[one.frame] > least:
                unit = "GPa" if times < 3 * GPA else "kbar"
                reason = f"its stress is {times:.0f} times that of frames like it"
                reason += f", as if in {unit}" if times < 40 * GPA else ""
                yield Fault(one.frame, reason, times)
    yield from _reversed_pressures(seen, -mean)


def _reversed_pressures(seen: Evidence, pressure: Array) -> Iterator[Fault]:
    """The pressure follows the volume and the contacts, which a large group shows."""
    excess = pressure.copy()
    for some in (some[np.isfinite(pressure[some])] for some in seen.groups):
        if len(some) >= ENOUGH_FOR_A_TREND:
            table = np.column_stack([np.ones(len(some)), seen.shape[some]])
            excess[some] -= table @ robust_fit(table, pressure[some])
        for one in outliers(some, excess, seen.shape_and_forces):
            own = pressure[one.frame]
            usual = own - excess[one.frame] + one.usual
            if abs(usual) > LEAST_PRESSURE and abs(own + usual) < min(
                3 * one.spread, abs(usual) / 4
            ):
                reason = f"a pressure of {own:.2g}, where frames like it have {usual:.2g}"
                yield Fault(one.frame, f"its stress has the wrong sign: {reason}")


def misfits(seen: Evidence) -> Iterator[Fault]:
    offset, *factors = seen.data.readings.misfit.T
    for label, factor, usual in zip(LABELS[1:], factors, seen.usual_factors, strict=True):
        for frame in np.flatnonzero(np.abs(factor - 1) > 0) if usual == 1 else ():
            yield Fault(frame, f"its {_disagreement(label, factor[frame])}", np.inf)
    for frame in np.flatnonzero(np.abs(offset) > 0):
        reason = f"its energy is off by {offset[frame]:+.3g}, by nearby frames and the forces"
        yield Fault(frame, reason, abs(offset[frame]))


def of_the_whole_set(seen: Evidence) -> list[str]:
    """A factor that most frames lack is no reason to leave any out."""
    factors = zip(LABELS[1:], seen.usual_factors, strict=True)
    return [f"In most frames, the {_disagreement(*one)}." for one in factors if one[1] != 1]


def _disagreement(label: str, factor: float) -> str:
    change = (
        "the opposite sign" if factor == -1 else f"a factor of {factor:.3g}, as for another unit"
    )
    return f"{label} would fit the energies of nearby frames only with {change}"
