"""Isolated atoms whose energies have another zero than the rest of the set.

Fitting codes take the energies of the elements from these frames. No fit can judge them, but the
energy that binds the other frames' atoms is known to within a few eV.
"""

from collections.abc import Iterator

import numpy as np
from ase.data import chemical_symbols

from app.geometry.bond_lengths import BONDED
from app.geometry.graph import Array, lengths
from app.scan.labels.labelled import FramesToJudge
from app.scan.labels.verdicts import Fault, FaultKind

VACUUM = 6.0  # Å to the nearest image, from which an atom in a cell is isolated
# eV an atom, relative to the free atoms. Tungsten is bound by 9, or 12 from an atom without spin.
MOST_BOUND = -15.0
LEAST_BOUND = 1.0
UNSTRAINED = 0.7  # in covalent radii


def other_zero_of_energy(data: FramesToJudge, frames: Array, tightest: Array) -> Iterator[Fault]:
    """Compare each formula's lowest frame with the isolated atoms.

    Args:
        data: The whole set.
        frames: Those that are neutral, have an energy and were computed alike.
        tightest: Every frame's closest contact, in covalent radii.
    """
    is_isolated = is_isolated_atom(data)
    lone = frames[is_isolated[frames]]
    bonded = frames[(tightest[frames] > UNSTRAINED) & (tightest[frames] < BONDED)]
    if not len(lone) or not len(bonded):
        return
    lone_element = data.frames.z[data.frames.start[lone]]
    of_element = np.full(data.frames.z.max() + 1, np.nan)
    of_element[lone_element] = data.energy[lone]
    binding = (data.energy - data.sums(of_element[data.frames.z])) / data.frames.size
    bonded = bonded[np.isfinite(binding[bonded])]
    is_plausible = (binding[bonded] > MOST_BOUND) & (binding[bonded] < LEAST_BOUND)
    # One plausible frame clears its elements, as the others may be strained or wrong themselves.
    cleared = data.frames.z[data.atoms_of(bonded[is_plausible])]
    odd = bonded[~is_plausible]
    atoms = data.atoms_of(odd)
    owner = np.repeat(odd, data.frames.size[odd])
    for frame, element in zip(lone.tolist(), lone_element.tolist(), strict=True):
        witnesses = np.unique(owner[data.frames.z[atoms] == element])
        if len(witnesses) >= 3 and element not in cleared:
            usual = float(np.median(binding[witnesses]))
            reason = (
                f"this isolated {chemical_symbols[element]} atom may have another zero of energy: "
                f"the other frames lie {abs(usual):.3g} eV an atom "
                f"{'above' if usual > 0 else 'below'} the isolated atoms"
            )
            yield Fault(frame, FaultKind.ISOLATED_ATOM, reason)


def is_isolated_atom(data: FramesToJudge) -> Array:
    is_periodic = np.arange(3) < data.frames.dims[:, None]
    is_narrow = is_periodic & (lengths(data.frames.lattice) < VACUUM)
    return (data.frames.size == 1) & ~is_narrow.any(axis=1)
