"""Structures with energies, and with forces and stress where they have those."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from app.errors import InputError, require_positive
from app.files import labels
from app.files.frame import Frame
from app.files.hints import Hints
from app.files.reading import entries
from app.geometry.graph import Array

MAX_FRAMES = 200_000


@dataclass(frozen=True)
class LabelledSet:
    """Each frame has its labels under the names `energy`, `forces` and `stress`, in eV and Å."""

    name: str
    frames: Sequence[Frame]
    cutoff: float
    test_frames: Sequence[Frame] | None = None  # None holds some of the `frames` out
    within: float = 0.02
    notes: Sequence[str] = ()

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
) -> LabelledSet:
    hints, keys = Hints.of(format, elements, units), (energy_key, forces_key, stress_key)
    sets = [dict(_read(one, hints, *keys)) for one in (path, test_path) if one is not None]
    every = {place: frame for one in sets for place, frame in one.items()}
    hints.require_used({hint for frame in every.values() for hint in frame.hints})
    notes = list(dict.fromkeys(note for frame in every.values() for note in frame.notes))
    for own in sets:
        lacking = [place for place, frame in own.items() if labels.FORCES not in frame.arrays]
        if lacking and (forces_key or len(lacking) < len(own)):
            raise InputError(
                f"{lacking[0]} has no finite forces{f' under {forces_key!r}' if forces_key else ''}"
                f", and {len(own) - len(lacking):,} of {len(own):,} frames have them. Leave out "
                "the frames without, or fit energies alone with data.forces_key=none."
            )
    crystals = [frame for frame in sets[0].values() if len(frame.graph.lattice) == 3]
    stressed = sum(labels.STRESS in frame.properties for frame in crystals)
    if stress_key not in (None, "none") and not stressed:
        raise InputError(f"No crystal in {path} has a stress under {stress_key!r}.")
    if 0 < stressed < len(crystals):
        notes.append(
            f"Stress is fitted on the {stressed:,} of {len(crystals):,} cells that have it."
        )
    frames, *test = (list(one.values()) for one in sets)
    return LabelledSet(Path(path).name, frames, cutoff, test[0] if test else None, within, notes)


def _read(
    path: str, hints: Hints, energy_key: str | None, forces_key: str | None, stress_key: str | None
) -> Iterator[tuple[str, Frame]]:
    for number, entry in enumerate(entries(path, hints)):
        if number == MAX_FRAMES:
            raise InputError(f"{path} has more than {MAX_FRAMES:,} frames, the limit of a fit.")
        frame = entry.frame()
        if not frame.graph.has_positions:
            raise InputError(f"{entry.place} has no positions, so it has no energy to fit.")
        energy_key = energy_key or labels.energy_key(frame)
        if np.isnan(energy := labels.number(frame, energy_key)):
            advice = "Every frame needs one." if number else "data.energy_key names another."
            raise InputError(f"{entry.place}: {labels.why_no_label(frame, energy_key)}. {advice}")
        forces = _forces(entry.place, frame, forces_key)
        stress = None if stress_key == "none" else labels.stress(frame, stress_key)
        others = {key: one for key, one in frame.properties.items() if np.size(one) == 1}  # type: ignore[arg-type]
        properties = others | _present({labels.ENERGY: energy, labels.STRESS: stress})
        yield (
            entry.place,
            replace(frame, properties=properties, arrays=_with(frame, forces), text=None),
        )


def _forces(place: str, frame: Frame, key: str | None) -> Array | None:
    if key is not None:
        return None if key == "none" else labels.vectors(frame, key)
    named = [name for name in frame.arrays if "force" in name.lower()]
    if len(named) > 1 and not labels.find(frame.arrays, labels.FORCES):
        raise InputError(f"{place} has {' and '.join(named)}. Choose one with data.forces_key.")
    return labels.forces(frame)


def _with(frame: Frame, forces: Array | None) -> dict[str, Array]:
    """Initial moments stay, since they define the frame's state."""
    moments = {key: one for key, one in frame.arrays.items() if "magmom" in key.lower()}
    return moments | _present({labels.FORCES: forces})


def _present(values: Mapping[str, Array | float | None]) -> dict:
    return {key: value for key, value in values.items() if value is not None}
