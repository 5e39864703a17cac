"""The checks in their order, with those that need no statistics."""

from collections.abc import Iterator

import numpy as np
from ase.data import chemical_symbols

from app.scan.faults.energies import energies
from app.scan.faults.evidence import Evidence, Fault
from app.scan.faults.slopes import huge_forces, misfits, stresses, unbalanced
from app.scan.reading.contacts import ELEMENTS
from app.scan.reading.label_table import LABELS, Has

TOUCHING, APART = 1.2, 1.5  # in covalent radii


def faults(seen: Evidence) -> list[Fault]:
    """The worst first, each frame once."""
    checks = (
        *(not_numbers, overlaps, unconverged, energies),
        *(huge_forces, unbalanced, stresses, misfits),
        *(unlabelled, unseen),
    )
    found: dict[int, Fault] = {}
    for check in checks:
        for fault in sorted(check(seen), key=lambda fault: -fault.size):
            found.setdefault(int(fault.frame), fault)
    return list(found.values())


def not_numbers(seen: Evidence) -> Iterator[Fault]:
    for frame, label in np.argwhere(seen.data.readings.has == Has.NAN):
        yield Fault(frame, f"NaN, infinity or no number in its {LABELS[label]}")


def overlaps(seen: Evidence) -> Iterator[Fault]:
    """A dimer curve goes far up its wall on purpose."""
    in_radii, distance = seen.data.contacts.tightest.T
    is_close = (distance < 0.35) | ((in_radii < 0.45) & (distance < 0.8))
    for frame in np.flatnonzero(np.where(seen.data.frames.size > 2, is_close, distance < 0.1)):
        reason = f"two atoms overlap: they are {distance[frame]:.2f} Å apart"
        yield Fault(frame, reason, -distance[frame])


def unconverged(seen: Evidence) -> Iterator[Fault]:
    for frame in np.flatnonzero(seen.data.readings.is_unconverged):
        yield Fault(frame, "the file says that its SCF did not converge")


def unlabelled(seen: Evidence) -> Iterator[Fault]:
    """Good sets often have a stress on some frames only, and no force on a lone atom."""
    has, size = seen.data.readings.has, seen.data.size
    for part in (slice(0, size), slice(size, None)):
        for column, label in enumerate(LABELS[:2]):
            lacks = has[part, column] == Has.NOTHING
            lacks &= (seen.data.frames.size[part] > 1) | (label == "energy")
            if 2 * lacks.sum() <= len(lacks):
                others = np.count_nonzero(has[part, column] == Has.VALUE)
                for frame in part.start + np.flatnonzero(lacks):
                    yield Fault(frame, f"it has no {label}, which {others:,} others have")


def unseen(seen: Evidence) -> Iterator[Fault]:
    frames, contacts, size = seen.data.frames, seen.data.contacts, seen.data.size
    if size == len(frames):
        return
    first = frames.start[size]
    for atom in first + np.flatnonzero(~np.isin(frames.z[first:], frames.z[:first])):
        frame = int(np.searchsorted(frames.start, atom, "right")) - 1
        symbol = chemical_symbols[min(frames.z[atom], ELEMENTS - 1)]
        yield Fault(frame, f"no training frame has the element {symbol}", 1)
    owner = np.repeat(np.arange(len(frames)), contacts.pair_count)
    known = np.unique(contacts.pair[(owner < size) & (contacts.pair_distance < APART)])
    is_new = (contacts.pair_distance < TOUCHING) & ~np.isin(contacts.pair, known)
    for frame, pair in zip(owner[is_new], contacts.pair[is_new].tolist(), strict=True):
        names = " and ".join(chemical_symbols[z] for z in divmod(pair, ELEMENTS))
        yield Fault(frame, f"no training frame has {names} in contact")
