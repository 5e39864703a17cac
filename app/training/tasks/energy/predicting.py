"""What a potential predicts for labelled frames, beside their labels."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from app.files.frame import Frame
from app.files.keys import QUANTITIES
from app.geometry.graph import Array
from app.subjects.energy import EnergyModel
from app.training.tasks.energy.data import Frames, Labelled

BATCH_ATOMS = 400  # more would gain no time, and take more memory than a training step

Compared = dict[str, tuple[Tensor, Tensor]]  # by quantity: the prediction, and the label


def compare(potential: EnergyModel, batch: Labelled, forces: bool, stress: bool) -> Compared:
    """The energies, and the `forces` and the `stress` if they are wanted and the batch has any."""
    forces = forces and batch.forces is not None
    stress = stress and batch.stress is not None
    prediction = potential(batch.graphs, forces, stress)
    compared = {"energy": (prediction.energy, batch.energy)}
    if forces and batch.forces is not None:
        compared["forces"] = prediction.forces, batch.forces
    if stress and batch.stress is not None:
        compared["stress"] = prediction.virial / batch.volume[:, None, None], batch.stress
    return compared


@torch.no_grad()
def predictions(
    potential: EnergyModel, frames: Frames, numbers: Array
) -> dict[str, tuple[Array, Array]]:
    """By quantity, the predictions and the labels of all labelled components of these frames."""
    potential.eval()
    parts = [compare(potential, batch, True, True) for batch in _batches(frames, numbers)]
    compared = {}
    for name in labels_of(frames.frames, numbers):
        sides = zip(*(part[name] for part in parts if name in part), strict=True)
        predicted, label = (torch.cat(side).flatten().double().numpy() for side in sides)
        compared[name] = predicted[np.isfinite(label)], label[np.isfinite(label)]
    return compared


@torch.no_grad()
def predicted_energies(potential: EnergyModel, frames: Frames, numbers: Array) -> Array:
    """`[frames]` in eV, above the reference energies."""
    potential.eval()
    parts = [potential(batch.graphs, forces=False).energy for batch in _batches(frames, numbers)]
    return torch.cat(parts).double().numpy()


def labels_of(frames: Sequence[Frame], numbers: Array) -> list[str]:
    """The quantities that any of these frames has."""
    labels = [frames[number].labels for number in numbers]
    return [name for name in QUANTITIES if any(getattr(each, name) is not None for each in labels)]


def _batches(frames: Frames, numbers: Array) -> Iterator[Labelled]:
    atoms = np.cumsum([len(frames.shapes[number]) for number in numbers])
    for batch in np.split(numbers, np.flatnonzero(np.diff(atoms // BATCH_ATOMS)) + 1):
        yield frames[batch.tolist(), 1.0]
