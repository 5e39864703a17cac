"""The DataModule: fresh copies of the two graphs of a pair, labelled 0 and 1."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor
from torch_geometric.data import Batch

from app.geometry.graph import Pair
from app.geometry.motion import pair_copy
from app.models.batching import to_batch

VALIDATION_GRAPHS = 32
TEST_GRAPHS = 128
EVALUATION_EDGES = 500  # in one batch, roughly
TRAINING, CALIBRATION, VALIDATION, TEST = range(4)  # separate streams of random numbers


class Share(NamedTuple):
    """One device's part of a batch. The labels stay out of `graphs`, which the network sees."""

    graphs: Batch
    rows: Tensor  # which of the whole batch they are
    labels: Tensor  # of the whole batch


@dataclass
class Batches:
    """An epoch of known length, made anew whenever it is iterated."""

    length: int
    make: Callable[[], Iterator[Share]]

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Share]:
        return self.make()


class PairDataModule(LightningDataModule):
    """Every copy follows from (seed, stream, epoch, index), whatever the devices or restarts."""

    def __init__(self, pair: Pair, seed: int, batch_size: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.pair, self.seed, self.batch_size, self.dtype = pair, seed, batch_size, dtype

    def train_dataloader(self) -> Batches:
        return self._batches(TRAINING, max(2, self.batch_size), self.batch_size)

    def val_dataloader(self) -> Batches:
        return self._held_out(VALIDATION, VALIDATION_GRAPHS)

    def test_dataloader(self) -> Batches:
        return self._held_out(TEST, TEST_GRAPHS)

    def calibration_batch(self) -> Batch:
        """Training copies of both graphs, the same on every device."""
        rng = np.random.default_rng([self.seed, CALIBRATION])
        sides = [0, 1] * max(1, self.batch_size // 2)
        return to_batch([pair_copy(self.pair, side, rng) for side in sides], self.dtype)

    def _held_out(self, stream: int, graphs: int) -> Batches:
        assert self.trainer is not None
        edges = max(1, *(graph.edge_index.shape[1] for graph in self.pair.graphs))
        wanted = max(min(32, EVALUATION_EDGES // edges), self.trainer.world_size)
        return self._batches(stream, graphs, min(graphs, 1 << (wanted - 1).bit_length()))

    def _batches(self, stream: int, graphs: int, batch_size: int) -> Batches:
        def make() -> Iterator[Share]:
            assert self.trainer is not None
            key = [self.seed, stream, self.trainer.current_epoch if stream == TRAINING else 0]
            labels = np.random.default_rng(key).permutation(graphs) % 2
            rows = np.arange(batch_size)[self.trainer.global_rank :: self.trainer.world_size]
            for start in range(0, graphs, batch_size):
                copies = [
                    pair_copy(self.pair, labels[i], np.random.default_rng([*key, 1 + i]))
                    for i in start + rows
                ]
                whole = torch.tensor(labels[start : start + batch_size])
                yield Share(to_batch(copies, self.dtype), torch.tensor(rows), whole)

        return Batches(graphs // batch_size, make)
