"""The frames that the potential is fitted to, with their rows. A large set is sampled."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from app.geometry.graph import Array, starts
from app.linear.basis import Basis
from app.linear.rows import Rows
from app.scan.labels.labelled import FramesToJudge

FOLDS = 8
# These bound the fit's time and memory, whatever the size of the set.
MOST_FRAMES = 1_500
MOST_ATOMS = 30_000
MOST_FORCES = 4_500  # atoms whose forces are fitted
MOST_KEPT = 70_000_000  # numbers in the rows of all atoms, which take 280 MB
LEAST_FRAMES = 24  # of a sample, however large they are


@dataclass(frozen=True)
class Equations:
    """One label's equations. An item is a frame or, for forces, an atom.

    Attributes:
        rows: `[items, components, columns]`.
        labels: `[items, components]`.
        owner: Each item's frame, as its place in the sample.
        item: Each item's number in the whole set.
    """

    rows: Array
    labels: Array
    owner: Array
    item: Array

    def __len__(self) -> int:
        return len(self.owner)

    def only(self, is_kept: Array) -> Self:
        kept = {name: values[is_kept] for name, values in vars(self).items()}
        return replace(self, **kept)

    def frame_rms(self, values: Array) -> Array:
        """For each item, the root mean square of `values` over its whole frame."""
        squares = np.bincount(self.owner, np.mean(values**2, axis=1))
        return np.sqrt(squares[self.owner] / np.bincount(self.owner)[self.owner])


@dataclass(frozen=True)
class FitSample:
    """Energies and strain derivatives are for one atom, so that cells of all sizes weigh alike.

    Attributes:
        basis: The columns.
        frames: The numbers of the sample's frames, sorted.
        fold: Each one's fold.
        descriptors: Each one's row of the energy, whether or not it has that label.
        equations: By label, for the labels that the sample has.
        batches: The rows of all its atoms, to predict them later; or none, if they are too large.
    """

    basis: Basis
    frames: Array
    fold: Array
    descriptors: Array
    equations: dict[str, Equations]
    batches: list[Rows]

    @classmethod
    def of(cls, data: FramesToJudge, frames: Array, basis: Basis) -> Self:
        """Compute the rows of `frames`, which `sampled` has chosen."""
        sizes = data.frames.size[frames]
        is_fitted = _fitted_forces(data, frames)
        has_room = 3 * sizes.sum() * len(basis.prior) <= MOST_KEPT
        batches = []
        energy = []
        forces = []
        strain = []
        done = 0
        for rows in basis.batches(map(data.frames.graph, frames)):
            energy.append(rows.energy)
            strain.append(rows.strain)
            forces.append(rows.forces[is_fitted[done : done + len(rows.forces)]])
            done += len(rows.forces)
            if has_room:
                batches.append(rows)
        descriptors = np.concatenate(energy) / sizes[:, None]
        strain_rows = np.concatenate(strain) / sizes[:, None, None].astype(np.float32)
        places = np.arange(len(frames))
        atoms = data.atoms_of(frames)[is_fitted]
        owner = np.repeat(places, sizes)[is_fitted]
        every = {
            "energy": Equations(descriptors[:, None], data.energy_per_atom[frames], places, frames),
            "forces": Equations(np.concatenate(forces), data.forces[atoms], owner, atoms),
            "stress": Equations(strain_rows, data.strain_per_atom[frames], places, frames),
        }
        return cls(
            basis, frames, folds_of(len(frames)), descriptors, dict(_labelled(every)), batches
        )

    def without(self, frames: Array) -> Self:
        """The same sample, with no labels on these frames."""
        is_kept = ~np.isin(self.frames, frames)
        kept = {label: part.only(is_kept[part.owner]) for label, part in self.equations.items()}
        return replace(self, equations=dict(_labelled(kept)))

    def with_labels(self, labels: set[str]) -> Self:
        kept = {label: part for label, part in self.equations.items() if label in labels}
        return replace(self, equations=kept)

    @cached_property
    def axes(self) -> Array:
        """The directions in which the frames differ most, `[columns, axes]`."""
        spread = self.descriptors - self.descriptors.mean(axis=0)
        scale = self.basis.prior.clip(max=1)
        # A few extreme frames should not take all the axes.
        spread = spread * scale
        spread /= np.linalg.norm(spread, axis=1, keepdims=True) + 1e-12
        directions = np.linalg.eigh(spread.T @ spread).eigenvectors[:, -12:]
        return scale[:, None] * directions


def sampled(data: FramesToJudge, frames: Array) -> Array:
    """As many of `frames` as the fit has room for, chosen at random but always alike."""
    shuffled = np.random.default_rng(0).permutation(frames)[:MOST_FRAMES]
    count = np.count_nonzero(np.cumsum(data.frames.size[shuffled]) <= MOST_ATOMS)
    return np.sort(shuffled[: max(count, LEAST_FRAMES)])


def folds_of(frames: int) -> Array:
    """Shuffled, since faults often come with a period."""
    return np.random.default_rng(0).permutation(frames) % FOLDS


def _fitted_forces(data: FramesToJudge, frames: Array) -> Array:
    """Which atoms of these frames have their forces fitted: at most a fixed number a frame."""
    sizes = data.frames.size[frames]
    owner = np.repeat(np.arange(len(frames)), sizes)
    is_label = data.is_force_label[data.atoms_of(frames)]
    lot = np.random.default_rng(0).random(len(owner))
    rank = np.empty(len(owner), int)
    rank[np.lexsort([lot, ~is_label, owner])] = np.arange(len(owner)) - starts(sizes)[owner]
    most = np.count_nonzero(np.cumsum(np.bincount(rank[is_label])) <= MOST_FORCES)
    return is_label & (rank < most)


def _labelled(every: dict[str, Equations]) -> Iterator[tuple[str, Equations]]:
    for label, equations in every.items():
        is_labelled = np.all(np.isfinite(equations.labels), axis=1)
        if is_labelled.any():
            yield label, equations if is_labelled.all() else equations.only(is_labelled)
