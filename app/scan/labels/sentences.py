"""The frames that a trial names, each with its kind of fault and a sentence."""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import lengths
from app.scan.labels.single_frames import USUAL, Trial
from app.scan.labels.units import OUR_UNIT, Mistake
from app.scan.labels.verdicts import Fault, FaultKind

BATCH = 3  # frames with one shift of the energy
FEW_ATOMS = 3  # that carry a miss, for them to be named
BEYOND_CHEMISTRY = 20.0  # eV an atom, which is more than any bond


def faults_of(trial: Trial) -> Iterator[Fault]:
    by_label = {"energy": _of_energies, "forces": _of_forces, "stress": _of_stresses}
    return by_label[trial.comparison.label](trial)


def _of_energies(trial: Trial) -> Iterator[Fault]:
    frames = trial.comparison.frames
    sizes = trial.data.frames.size[frames]
    energies = trial.data.energy[frames]
    predicted = sizes * trial.predictions.energy[trial.predictions.index(frames), 0]
    offsets = energies - predicted
    named_offsets = np.sort(offsets[trial.is_misfit])
    for index in trial.named:
        doubt = trial.usual_miss(index) * sizes[index]
        reason = (
            f"its energy is {energies[index]:.2f} eV, where the other frames predict "
            f"{predicted[index]:.2f} ± {max(doubt, 0.01):.2f} eV"
        )
        cause = trial.cause(index)
        if cause is not None:
            yield _fault(trial, index, FaultKind.ENERGY_UNIT, f"{reason}, {_as_if(cause)}")
            continue
        window = offsets[index] + USUAL * doubt * np.array([-1, 1])
        company = np.ptp(np.searchsorted(named_offsets, window))
        if company >= BATCH:
            reason += f"; {company:,} frames share that shift, as with a second level of theory"
        elif abs(offsets[index]) > BEYOND_CHEMISTRY * sizes[index]:
            reason += "; that is another zero of energy, which further frames may share"
        yield _fault(trial, index, FaultKind.ENERGY_OFFSET, reason)


def _of_forces(trial: Trial) -> Iterator[Fault]:
    for index in trial.named:
        predicted = f"{trial.comparison.size[index]:.2g} eV/Å RMS"
        cause = trial.cause(index)
        if trial.is_zeroed[index]:
            reason = f"its forces are exactly zero, where the other frames predict {predicted}"
            yield _fault(trial, index, FaultKind.ZERO_FORCES, reason)
        elif cause is None:
            yield _of_unexplained_forces(trial, index)
        elif cause.unit is None:
            reason = f"its forces, of {predicted}, have the wrong sign, as if they were gradients"
            yield _fault(trial, index, FaultKind.FORCES_SIGN, reason)
        else:
            given = _figure(np.sqrt(trial.comparison.given[index]))
            reason = f"its forces are {given} where the other frames predict {predicted}"
            yield _fault(trial, index, FaultKind.FORCES_UNIT, f"{reason}, {_as_if(cause)}")


def _of_unexplained_forces(trial: Trial, index: int) -> Fault:
    frame = trial.comparison.frames[index]
    given = trial.data.forces[trial.data.atoms_of(frame[None])]
    predicted = trial.predictions.forces_of(frame)
    misses = np.where(lengths(given) > 0, lengths(given - predicted), 0)
    worst = int(misses.argmax())
    atoms = np.flatnonzero(misses > misses[worst] / 3).tolist()
    given_size = float(lengths(given[worst]))
    predicted_size = lengths(predicted[worst])
    if len(atoms) > min(FEW_ATOMS, len(misses) // 3) or given_size <= predicted_size:
        reason = f"its forces miss {_by_how_much(trial, index, 1)}"
        return _fault(trial, index, FaultKind.FORCES_MISFIT, reason)
    reason = (
        f"a force of {_figure(given_size)} eV/Å on atom {worst}, where the other frames predict "
        f"{predicted_size:.2g} eV/Å"
    )
    return _fault(trial, index, FaultKind.HUGE_FORCE, reason)._replace(atoms=tuple(atoms))


def _of_stresses(trial: Trial) -> Iterator[Fault]:
    comparison = trial.comparison
    for index in trial.named:
        volume = trial.data.volume_per_atom[comparison.frames[index]]
        predicted = f"{comparison.size[index] / volume:.2g} eV/Å³ RMS"
        cause = trial.cause(index)
        if cause is None:
            reason = f"its stress misses {_by_how_much(trial, index, volume)}"
            yield _fault(trial, index, FaultKind.STRESS_MISFIT, reason)
        elif cause.unit is None:
            reason = f"its stress, of {predicted}, has the wrong sign"
            yield _fault(trial, index, FaultKind.STRESS_SIGN, reason)
        else:
            given = _figure(np.sqrt(comparison.given[index]) / volume)
            reason = f"its stress is {given} where the other frames predict {predicted}"
            yield _fault(trial, index, FaultKind.STRESS_UNIT, f"{reason}, {_as_if(cause)}")


def _fault(trial: Trial, index: int, kind: FaultKind, reason: str) -> Fault:
    comparison = trial.comparison
    return Fault(int(comparison.frames[index]), kind, reason, size=float(comparison.miss[index]))


def _by_how_much(trial: Trial, index: int, divisor: float) -> str:
    unit = OUR_UNIT[trial.comparison.label]
    miss = _figure(trial.comparison.miss[index] / divisor)
    usual = trial.usual_miss(index) / divisor
    return f"what the other frames predict by {miss} {unit} RMS, where {usual:.2g} {unit} is usual"


def _as_if(cause: Mistake) -> str:
    if cause.unit is None:
        return "as if its sign were reversed"
    if cause.factor < 0:
        return f"as if in {cause.unit} and with the wrong sign"
    return f"as if in {cause.unit}"


def _figure(value: float) -> str:
    """Three digits, with no exponent for thousands.

    >>> _figure(1432.1), _figure(0.012345)
    ('1,430', '0.0123')
    """
    return f"{float(f'{value:.3g}'):,.6g}"
