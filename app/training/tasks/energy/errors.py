"""A fit's errors: over all frames, by kind of frame, by element, and on the worst frames."""

from collections.abc import Mapping, Sequence

import numpy as np
from ase.data import chemical_symbols

from app.files.frame import Frame
from app.files.targets import kind_of
from app.geometry.graph import Array, element_counts, starts
from app.report.wording import in_mev
from app.training.tasks.energy.parity import Parity
from app.training.tasks.energy.result import Errors, OfElement, OfKind, Worst

WORST = 5  # frames
NO_KIND = "(none)"
ANOTHER_ZERO = 0.1  # eV an atom; a smaller shift may be the fit's own error


def errors_of(compared: Mapping[str, tuple[Array, Array]], frames: Sequence[Frame]) -> Errors:
    """`compared` has the predictions and the labels on these `frames`, by quantity."""
    errors = {}
    for name, (predicted, label) in compared.items():
        errors[f"{name}_rmse"] = rmse(predicted - label)
        errors[f"{name}_mae"] = mae(predicted - label)
    predicted, label = compared["energy"]
    per_atom = (predicted - label) / _sizes(frames)
    return Errors(
        **errors,
        energy_baseline=rmse(label),
        energy_rmse_per_atom=rmse(per_atom),
        energy_mae_per_atom=mae(per_atom),
    )


def by_kind(parity: Parity) -> list[OfKind]:
    """By `config_type`, the largest error first. Empty unless the frames are of several kinds."""
    names, kind = np.unique(
        [kind_of(frame) or NO_KIND for frame in parity.frames], return_inverse=True
    )
    if len(names) < 2:
        return []
    per_atom = parity.points["energy"].miss / _sizes(parity.frames)
    rows = []
    for number, name in enumerate(names.tolist()):
        is_of_kind = kind == number
        energy = rmse(per_atom[is_of_kind])
        rows.append(OfKind(name, int(is_of_kind.sum()), energy, _forces_rmse(parity, is_of_kind)))
    return sorted(rows, key=lambda row: (-(row.forces_rmse or 0), -row.energy_rmse_per_atom))


def by_element(parity: Parity) -> list[OfElement]:
    if "forces" not in parity.points:
        return []
    points = parity.points["forces"]
    first_atom = starts(_sizes(parity.frames))
    every_z = np.concatenate([frame.graph.z for frame in parity.frames])
    z = every_z[first_atom[points.row] + points.component // 3]
    return [
        OfElement(
            element=chemical_symbols[element],
            atoms=int(np.count_nonzero(z == element)) // 3,
            forces_rmse=rmse(points.miss[z == element]),
            forces_rms=rmse(points.label[z == element]),
        )
        for element in np.unique(z)
    ]


def worst_frames(parity: Parity) -> list[Worst]:
    """By the error of the energy over the root of the atoms, which is how errors add up."""
    energies = parity.points["energy"]
    misses = energies.predicted - energies.label
    rows = np.argsort(-np.abs(misses) / np.sqrt(_sizes(parity.frames)))[:WORST]
    every_row = np.arange(len(misses))
    return [
        Worst(parity.numbers[row], float(misses[row]), _forces_rmse(parity, every_row == row))
        for row in rows
    ]


def notes_on_the_zero(parity: Parity) -> list[str]:
    """If an energy for each element explains nearly all of the misses, and those are large."""
    energies = parity.points["energy"]
    misses = energies.predicted - energies.label
    elements = np.unique(np.concatenate([frame.graph.z for frame in parity.frames]))
    counts = element_counts([frame.graph for frame in parity.frames], elements)
    is_large = rmse(misses / _sizes(parity.frames)) > ANOTHER_ZERO
    if not is_large or len(misses) < 2 * np.linalg.matrix_rank(counts):
        return []
    rest = rmse(misses - counts @ np.linalg.lstsq(counts, misses)[0])
    if rest > rmse(misses) / 5:
        return []
    return [
        "The test frames seem to have another zero of energy than the fit. With other reference "
        f"energies of the elements, the error would be {in_mev(rest)} meV a frame."
    ]


def rmse(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def mae(values: Array) -> float:
    return float(np.mean(np.abs(values)))


def _forces_rmse(parity: Parity, is_chosen: Array) -> float | None:
    """Over the frames for which `is_chosen` `[frames]` holds, if any has forces."""
    if "forces" not in parity.points:
        return None
    points = parity.points["forces"]
    misses = points.miss[is_chosen[points.row]]
    return rmse(misses) if len(misses) else None


def _sizes(frames: Sequence[Frame]) -> Array:
    return np.array([len(frame.graph) for frame in frames])
