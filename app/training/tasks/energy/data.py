"""The DataModule: batches of labelled frames, with their edges."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, DistributedSampler
from torch_geometric.data import Batch

from app.files.frame import Frame
from app.geometry.graph import Array, Graph
from app.geometry.motion import displaced
from app.geometry.neighbours import connect
from app.stored import Json
from app.subjects.batching import to_batch
from app.subjects.energy_calibration import Calibration
from app.training.loader import ResumableLoader
from app.training.tasks.energy.record import Record
from app.training.tasks.energy.split import Split

KEPT_EDGES = 20_000_000  # 800 MB; the edges of any further frames are found again each time

Share = tuple[list[int], float]  # a process's frames of one batch, and the weight of each


class Labelled(NamedTuple):
    graphs: Batch
    energy: Tensor  # above the reference energies
    forces: Tensor | None  # NaN where there is no label, as on a held atom
    stress: Tensor | None  # NaN for a frame without
    volume: Tensor
    weight: float  # of each frame in the mean over the whole batch; 0 for a filler


def forces_or_nan(frame: Frame) -> Array:
    forces = frame.labels.known_forces
    return np.full((len(frame.graph), 3), np.nan) if forces is None else forces


def stress_or_nan(frame: Frame) -> Array:
    stress = frame.labels.stress
    return np.full((3, 3), np.nan) if stress is None else stress


def _volume(frame: Frame) -> float:
    """In Å³, and 1 for a frame that has no cell and so no stress."""
    if len(frame.graph.lattice) < 3:
        return 1.0
    return abs(np.linalg.det(frame.graph.lattice))


class Frames(Dataset):
    """Labelled frames as a potential with this `calibration` takes them.

    Attributes:
        shapes: Each frame's atoms and inputs, without edges.
        energies: `[frames]` in eV, above the reference energies. NaN for a frame without one.
    """

    def __init__(
        self, frames: Sequence[Frame], calibration: Calibration, dtype: torch.dtype
    ) -> None:
        self.frames = frames
        self.cutoff = calibration.cutoff
        self.dtype = dtype
        self.shapes = [calibration.with_inputs(frame.graph, frame.labels.state) for frame in frames]
        labels = np.array([frame.labels.energy for frame in frames], float)
        self.energies = labels - [calibration.reference_energy(shape) for shape in self.shapes]
        self.graphs: dict[int, Graph] = {}
        self.room = KEPT_EDGES

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, share: Share) -> Labelled:
        numbers, weight = share
        frames = [self.frames[number] for number in numbers]
        forces = None
        if any(frame.labels.forces is not None for frame in frames):
            forces = self._tensor(np.concatenate(list(map(forces_or_nan, frames))))
        stress = None
        if any(frame.labels.stress is not None for frame in frames):
            stress = self._tensor(list(map(stress_or_nan, frames)))
        graphs = to_batch(list(map(self.graph, numbers)), self.dtype)
        energy = self._tensor(self.energies[numbers])
        volume = self._tensor(list(map(_volume, frames)))
        return Labelled(graphs, energy, forces, stress, volume, weight)

    def graph(self, number: int) -> Graph:
        """One frame with its edges."""
        if number in self.graphs:
            return self.graphs[number]
        shape = self.shapes[number]
        # Far from the origin, float32 would round the positions.
        graph = connect(displaced(shape, -shape.pos.mean(axis=0)), self.cutoff)
        if self.room > 0:
            self.graphs[number] = graph
            self.room -= len(graph.shift)
        return graph

    def _tensor(self, values: object) -> Tensor:
        return torch.as_tensor(np.array(values), dtype=self.dtype)


class Shares(DistributedSampler):
    """One process's part of each batch. The order follows from the seed and the epoch alone.

    Args:
        numbers: The frames to go through.
        batch_size: Frames in a batch, over all processes.
        place: The number of processes, and this one's rank.
        seed: For shuffling, or None to keep the order.
    """

    def __init__(
        self, numbers: Array, batch_size: int, place: tuple[int, int], seed: int | None
    ) -> None:
        super().__init__(numbers, *place, shuffle=seed is not None, seed=seed or 0)  # type: ignore[arg-type]
        self.numbers = numbers
        self.batches = ceil(len(numbers) / batch_size)

    def __len__(self) -> int:
        return self.batches

    def __iter__(self) -> Iterator[Share]:
        numbers = self.numbers
        if self.shuffle:
            numbers = np.random.default_rng([self.seed, self.epoch]).permutation(numbers)
        for batch in np.array_split(numbers, self.batches):
            share = batch[self.rank :: self.num_replicas].tolist()
            if share:
                yield share, self.num_replicas / len(batch)
            else:  # a filler, since every process must take each step
                yield batch[:1].tolist(), 0.0


class EnergyDataModule(LightningDataModule):
    def __init__(
        self, frames: Frames, split: Split, record: Record, batch_size: int, seed: int
    ) -> None:
        super().__init__()
        self.frames = frames
        self.split = split
        self.record = record
        self.batch_size = batch_size
        self.seed = seed

    def state_dict(self) -> Json:
        return self.record.as_stored()

    def train_dataloader(self) -> DataLoader:
        return self._loader(self.split.training, self.seed)

    def val_dataloader(self) -> DataLoader:
        return self._loader(self.split.validation)

    def test_dataloader(self) -> DataLoader:
        return self._loader(self.split.test)

    def _loader(self, numbers: Array, seed: int | None = None) -> DataLoader:
        place = (self.trainer.world_size, self.trainer.global_rank) if self.trainer else (1, 0)
        shares = Shares(numbers, self.batch_size, place, seed)
        return ResumableLoader(self.frames, batch_size=None, sampler=shares)
