"""Energies far from those of like frames, or from what the composition predicts."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from app.scan.faults.evidence import Evidence, Fault
from app.scan.faults.peers import LEAST_FRAMES, Outlier, outliers, robust_fit
from app.scan.reading.work import HARTREE, KCAL, KJ, RYDBERG

ENERGY_UNITS = {"hartree": 1 / HARTREE, "Ry": 1 / RYDBERG, "kcal/mol": KCAL, "kJ/mol": KJ}
ENERGY_UNITS |= {"meV": 1000.0}
LEAST_GAP, LEAST_GAP_AN_ATOM = 0.5, 0.01  # eV; a conformer or a defect can hide in less
LEAST_GAP_UNLIKE = 1.0  # eV an atom, from frames of other compositions


def energies(seen: Evidence) -> Iterator[Fault]:
    energy, size = seen.data.readings.energy, seen.data.frames.size
    for some in seen.groups:
        least = max(LEAST_GAP, LEAST_GAP_AN_ATOM * size[some[0]])
        far = outliers(some, energy, seen.shape_and_forces)
        far_ones = [one for one in far if abs(energy[one.frame] - one.usual) > least]
        gaps = np.sort([energy[one.frame] - one.usual for one in far_ones])
        for one in far_ones:
            window = energy[one.frame] - one.usual + 4 * one.spread * np.array([-1, 1])
            company = np.ptp(np.searchsorted(gaps, window))
            yield _energy_fault(one, energy[one.frame], company, "frames like it")
    yield from _by_composition(seen)


def _by_composition(seen: Evidence) -> Iterator[Fault]:
    """For frames with few others of their formula, against a sum over the atoms."""
    frames, energy = seen.data.frames, seen.data.readings.energy
    is_rare = np.isfinite(energy)
    known = np.flatnonzero(is_rare)
    for some in seen.groups:
        is_rare[some] = False
    if not is_rare.any() or seen.data.facts.state[:, 3].any():  # each head has its own zero
        return
    atoms = np.repeat(np.arange(len(frames)), frames.size)
    elements = np.unique(frames.z, return_inverse=True)[1]
    shares = csr_array((1 / frames.size[atoms], (atoms, elements)))
    sample = known[:: 1 + len(known) // 20_000]
    table = shares[sample].toarray()
    # An element of a few frames can take any value, so those frames are not judged.
    is_rare &= shares @ (np.count_nonzero(table, axis=0) < LEAST_FRAMES) == 0
    predicted = shares @ robust_fit(table, (energy / frames.size)[sample])
    excess = energy / frames.size - predicted
    for one in outliers(known, excess, seen.shape_and_forces):
        if is_rare[one.frame] and abs(excess[one.frame] - one.usual) > LEAST_GAP_UNLIKE:
            size = frames.size[one.frame]
            usual = size * (predicted[one.frame] + one.usual)
            whole = Outlier(one.frame, one.peers, usual, size * one.spread)
            yield _energy_fault(whole, energy[one.frame], 1, "its composition")


def _energy_fault(one: Outlier, energy: float, company: int, source: str) -> Fault:
    gap = energy - one.usual
    reason = f"its energy is {energy:.6g}, against {one.usual:.6g} ± {one.spread:.2g} for {source}"
    errors = {unit: abs(energy / factor - one.usual) for unit, factor in ENERGY_UNITS.items()}
    unit = min(errors, key=errors.__getitem__)
    if errors[unit] < min(4 * one.spread, abs(one.usual) / 2):
        reason += f", as if in {unit} and the others in eV"
    elif company >= 3:
        reason += f"; {company:,} frames share that shift, as with a second level of theory"
    return Fault(one.frame, reason, abs(gap))
