"""Structures with energies, and with forces and stress where they have those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from app.errors import InputError, require_positive
from app.files import targets
from app.files.frame import Frame
from app.files.hints import Hints, as_data_key
from app.files.keys import ENERGY, FORCES, LEFT_OUT, STRESS, Wanted
from app.files.reading import entries, for_sources, read_frames

MAX_FRAMES = 200_000


@dataclass(frozen=True)
class LabelledSet:
    """The frames of a fit, which uses the `labels` of each."""

    name: str
    frames: Sequence[Frame]
    cutoff: float  # Å
    test_frames: Sequence[Frame] | None = None  # None holds some of the `frames` out
    within: float = 0.02  # Å; frames this close are never split between training and testing
    notes: Sequence[str] = ()
    keep_bad: bool = False  # whether to train on the frames that the scan names as bad

    def __post_init__(self) -> None:
        require_positive("data.cutoff", self.cutoff)
        if not 0 <= self.within <= 0.5:
            raise InputError(f"data.within must be from 0 to 0.5 Å, not {self.within}.")


def from_files(
    path: str,
    test_path: str | None = None,
    cutoff: float = 5.0,
    within: float = 0.02,
    energy_key: str | None = None,
    forces_key: str | None = None,
    stress_key: str | None = None,
    format: str | None = None,
    elements: Sequence[str] | str | None = None,
    units: str | float | None = None,
    energy_unit: str | None = None,
    forces_unit: str | None = None,
    stress_unit: str | None = None,
    flip: Sequence[str] | str | None = None,
    keep_bad: bool = False,
) -> LabelledSet:
    """The arguments are the keys of `conf/data/labelled.yaml`, which explains each."""
    paths = [path] if test_path is None else [path, test_path]
    hints = Hints.of(format, elements, units, energy_unit, forces_unit, stress_unit, flip)
    hints = for_sources(hints, paths)
    if energy_key in (None, ENERGY):
        energy_key = _energy_of_another_kind(path, hints) or energy_key
    wanted = Wanted(energy_key, _in_any_case(forces_key), _in_any_case(stress_key))
    hints = replace(hints, wanted=wanted)

    frames = list(_read(path, hints))
    test_frames = None if test_path is None else list(_read(test_path, hints))
    every_frame = [*frames, *(test_frames or ())]
    hints.require_used({hint for frame in every_frame for hint in frame.hints}, as_data_key)
    _require_the_named_labels(path, frames, wanted)
    if test_path is not None and test_frames is not None:
        _require_the_named_labels(test_path, test_frames, replace(wanted, stress=None))
    notes = list(dict.fromkeys(note for frame in every_frame for note in frame.notes))
    return LabelledSet(Path(path).name, frames, cutoff, test_frames, within, notes, keep_bad)


def _in_any_case(key: str | None) -> str | None:
    return LEFT_OUT if key is not None and key.lower() == LEFT_OUT else key


def _energy_of_another_kind(path: str, hints: Hints) -> str | None:
    """Such as a binding energy, if the file has just that."""
    first = next(read_frames(path, hints), None)
    if first is None or ENERGY in first.labels.origins:
        return None
    return targets.only_energy(first)


def _read(path: str, hints: Hints) -> Iterator[Frame]:
    for number, entry in enumerate(entries(path, hints)):
        if number == MAX_FRAMES:
            raise InputError(f"{path} has more than {MAX_FRAMES:,} frames, the limit of a fit.")
        frame = entry.frame()
        if not frame.graph.has_positions:
            raise InputError(f"{entry.place} has no positions, so it has no energy to fit.")
        yield replace(frame, text=None)


def _require_a_clear_choice(path: str, frames: Sequence[Frame], quantity: str) -> None:
    """For forces or stress that no frame has given, though some may have it under other keys."""
    for frame in frames:
        unread = targets.passed_over(frame, quantity)
        if unread and frame.labels.energy is not None:
            raise InputError(
                f"{path} has {' and '.join(unread)}, and it is not clear that any belongs to its "
                f"{frame.labels.origins[ENERGY].key}. Choose with data.{quantity}_key={unread[0]}, "
                f"or leave the {quantity} out with data.{quantity}_key=none."
            )


def _require_the_named_labels(path: str, frames: Sequence[Frame], wanted: Wanted) -> None:
    if not any(frame.labels.energy is not None for frame in frames):
        reason = targets.why_no_label(frames[0], wanted.energy or ENERGY)
        raise InputError(f"{path}, frame 0: {reason}. data.energy_key names another.")
    read = {quantity for frame in frames for quantity in frame.labels.origins}
    for quantity in (FORCES, STRESS):
        if quantity not in read:
            _require_a_clear_choice(path, frames, quantity)
    if wanted.forces not in (None, LEFT_OUT) and FORCES not in read:
        raise InputError(f"No frame in {path} has forces under {wanted.forces!r}.")
    if wanted.stress not in (None, LEFT_OUT) and STRESS not in read:
        raise InputError(f"No crystal in {path} has a stress under {wanted.stress!r}.")
