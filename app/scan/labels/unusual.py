"""Notes on frames that are unlike the rest. Their labels may well be true, so they are not bad."""

from collections.abc import Collection, Iterator

import numpy as np
from ase.data import chemical_symbols

from app.geometry.bond_lengths import CLEARLY_BONDED, IN_CONTACT
from app.geometry.graph import Array
from app.oracle.colours.hashing import shared_classes
from app.report.wording import counted, some_of, spans
from app.scan.labels.labelled import FramesToJudge
from app.scan.reading.contacts import ELEMENTS, Contacts

LEAST_FRAMES = 10  # of a formula
SAME_VOLUME = 0.05  # since a scan of the volume breaks bonds on purpose
MOST = 0.9  # of those, which must have the same number of bonds
COVALENT = 2.5  # bonds an atom, each counted once. Diamond has 2, and a metal over 4


def other_bonds(data: FramesToJudge, contacts: Contacts, bad: Collection[int]) -> Iterator[str]:
    """Frames with surely fewer or more bonds than nearly all others of their formula."""
    sure, possible = contacts.bonds.T
    odd: list[int] = []
    for frames in shared_classes(data.formula):
        usual = np.median(sure[frames])
        is_usual = (sure[frames] <= usual) & (usual <= possible[frames])
        is_clear = np.mean(sure[frames] == possible[frames]) >= MOST
        is_covalent = usual < COVALENT * data.frames.size[frames[0]]
        if len(frames) >= LEAST_FRAMES and is_usual.mean() >= MOST and is_clear and is_covalent:
            volume = data.volume_per_atom[frames]
            is_torn = ~is_usual & np.isclose(volume, np.median(volume), rtol=SAME_VOLUME)
            odd += [frame for frame in frames[is_torn].tolist() if frame not in bad]
    size = data.training_frames
    in_training = sorted(frame for frame in odd if frame < size)
    in_test = sorted(frame - size for frame in odd if frame >= size)
    for noun, numbers in (("Frame", in_training), ("Test frame", in_test)):
        subject = f"{noun}s {spans(numbers)} have other bonds than the rest of their formula"
        if len(numbers) == 1:
            subject = f"{noun} {numbers[0]} has other bonds than the rest of its formula"
        if numbers:
            yield f"{subject}, as when an atom is torn off. The labels may well be true."


def unseen_in_training(data: FramesToJudge, contacts: Contacts) -> Iterator[str]:
    """Test frames with an element, or a pair of elements in contact, that training lacks."""
    frames = data.frames
    size = data.training_frames
    if size == len(frames):
        return
    first_atom = frames.start[size]
    atoms = first_atom + np.flatnonzero(~np.isin(frames.z[first_atom:], frames.z[:first_atom]))
    with_new_element = np.searchsorted(frames.start, atoms, "right") - 1
    if len(atoms):
        symbols = [_symbol(element) for element in np.unique(frames.z[atoms])]
        yield _note(f"an element ({some_of(symbols)})", with_new_element - size)
    owner = np.repeat(np.arange(len(frames)), contacts.pair_count)
    known = np.unique(contacts.pair[(owner < size) & (contacts.pair_distance < IN_CONTACT)])
    is_new = (contacts.pair_distance < CLEARLY_BONDED) & ~np.isin(contacts.pair, known)
    is_new &= ~np.isin(owner, with_new_element)
    if is_new.any():
        pairs = [divmod(pair, ELEMENTS) for pair in np.unique(contacts.pair[is_new]).tolist()]
        names = [f"{_symbol(low)}–{_symbol(high)}" for low, high in pairs]
        yield _note(f"a contact ({some_of(names)})", owner[is_new] - size)


def _note(what: str, test_frames: Array) -> str:
    numbers = np.unique(test_frames).tolist()
    return (
        f"No training frame has {what} that occurs in {counted(len(numbers), 'test frame')} "
        f"({spans(numbers)}). A model must extrapolate there."
    )


def _symbol(element: int) -> str:
    return chemical_symbols[min(element, ELEMENTS - 1)]
