"""What the other frames predict for each frame."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from app.geometry.graph import Array, Graph, ranges, starts
from app.linear.basis import Basis
from app.linear.ridge import Fits
from app.linear.rows import Rows
from app.scan.labels.fitting import Accuracy, accuracy_of, held_out, robust_fit, without_composition
from app.scan.labels.sample import FOLDS, FitSample

ROUNDS = 5  # of weighing and fitting. After that the weights hardly change


@dataclass(frozen=True)
class Predictions:
    """Each prediction has an uncertainty, which is large where the fit has seen nothing alike.

    Attributes:
        frames: The frames' numbers in the set, sorted.
        sizes: Their numbers of atoms.
        energy: For one atom, `[frames, 1]`.
        cohesion: The same less the energies of the elements, `[frames]`.
        forces: `[atoms, 3]`.
        stress: The strain derivative for one atom, `[frames, 6]`.
        place: `[frames, axes]`. Frames that look alike to the fit lie close together.
    """

    frames: Array
    sizes: Array
    energy: Array
    energy_uncertainty: Array
    cohesion: Array
    forces: Array
    forces_uncertainty: Array
    stress: Array
    stress_uncertainty: Array
    place: Array

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """In the order of the frames' numbers."""
        names = [column.name for column in fields(cls)]
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        order = np.argsort(columns["frames"])
        atoms = ranges(starts(columns["sizes"])[order], columns["sizes"][order])
        for name, values in columns.items():
            columns[name] = values[atoms if name.startswith("forces") else order]
        return cls(**columns)

    def index(self, frames: Array) -> Array:
        return np.searchsorted(self.frames, frames)

    def forces_of(self, frame: Array) -> Array:
        index = self.index(frame)
        return self.forces[self._first_atoms[index] :][: self.sizes[index]]

    @cached_property
    def _first_atoms(self) -> Array:
        return starts(self.sizes)


@dataclass(frozen=True)
class LinearPotential:
    """The fits to a sample, without its rows.

    Attributes:
        element_energies: What was taken off the energies before the fit.
        sampled_frames: The sample's frames, sorted.
        fold: Their folds.
        axes: The sample's, along which frames are placed.
    """

    basis: Basis
    fits: Fits
    element_energies: Array
    sampled_frames: Array
    fold: Array
    axes: Array

    @classmethod
    def fitted(cls, sample: FitSample) -> Self:
        equations = dict(sample.equations)
        element_energies = np.zeros(len(sample.basis.elements))
        if "energy" in equations:
            equations["energy"], element_energies = without_composition(sample, equations["energy"])
        fits = robust_fit(sample, equations, ROUNDS)
        return cls(sample.basis, fits, element_energies, sample.frames, sample.fold, sample.axes)

    def accuracies(self, sample: FitSample) -> dict[str, Accuracy]:
        """By label, on the sample that it was fitted to."""
        equations = dict(sample.equations)
        if "energy" in equations:
            equations["energy"], _ = without_composition(sample, equations["energy"])
        return {
            label: accuracy_of(label, part, held_out(sample, self.fits, part))
            for label, part in equations.items()
        }

    def predict(self, frames: Array, graphs: Iterable[Graph]) -> Predictions:
        """For the frames with these numbers, each by a fit that has not seen it."""
        return self.predict_rows(frames, self.basis.batches(graphs))

    def predict_rows(self, frames: Array, batches: Iterable[Rows]) -> Predictions:
        """The same, from the frames' rows."""
        fold = frames % FOLDS
        is_sampled = np.isin(frames, self.sampled_frames)
        fold[is_sampled] = self.fold[np.searchsorted(self.sampled_frames, frames[is_sampled])]
        elements = len(self.element_energies)
        parts = []
        for rows in batches:
            sizes = rows.energy[:, :elements].sum(axis=1).astype(int)
            folds, fold = np.split(fold, [len(sizes)])
            numbers, frames = np.split(frames, [len(sizes)])
            per_atom = rows.energy / sizes[:, None]
            cohesion, energy_uncertainty = self._predicted(per_atom[:, None], folds)
            energy = cohesion + (per_atom[:, :elements] @ self.element_energies)[:, None]
            forces, forces_uncertainty = self._predicted(rows.forces, np.repeat(folds, sizes))
            stress, stress_uncertainty = self._predicted(rows.strain, folds)
            part = Predictions(
                frames=numbers,
                sizes=sizes,
                energy=energy,
                energy_uncertainty=energy_uncertainty,
                cohesion=cohesion[:, 0],
                forces=forces,
                forces_uncertainty=forces_uncertainty,
                stress=stress / sizes[:, None],
                stress_uncertainty=stress_uncertainty / sizes,
                place=per_atom @ self.axes,
            )
            parts.append(part)
        return Predictions.joined(parts)

    def _predicted(self, rows: Array, fold: Array) -> tuple[Array, Array]:
        """The values `[items, components]`, and the root mean square of their uncertainties."""
        values, uncertainty = self.fits.predict(rows, fold)
        return values[..., 0], np.sqrt(np.mean(uncertainty**2, axis=1))
