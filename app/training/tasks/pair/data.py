"""The DataModule: fresh copies of the two graphs of a pair, labelled 0 and 1."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, DistributedSampler
from torch_geometric.data import Batch

from app.geometry.graph import Array, Graph, Pair
from app.geometry.motion import pair_copy
from app.subjects.batching import to_batch
from app.training.loader import ResumableLoader

VALIDATION_GRAPHS = 32
TEST_GRAPHS = 128
EVALUATION_EDGES = 500  # in one batch, roughly
TRAINING, CALIBRATION, VALIDATION, TEST = range(4)  # separate streams of random numbers

Labelled = tuple[Batch, Tensor]  # the labels stay out of the batch, which the network sees


class Copies(Dataset):
    """Every copy follows from (seed, stream, epoch, index), whatever the devices or restarts."""

    def __init__(self, pair: Pair, seed: int, stream: int, size: int) -> None:
        self.pair, self.seed, self.stream, self.size = pair, seed, stream, size

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, epoch_and_index: tuple[int, int]) -> tuple[Graph, int]:
        epoch, index = epoch_and_index
        key = self.seed, self.stream, epoch if self.stream == TRAINING else 0
        label = int(_labels(key, self.size)[index])
        return pair_copy(self.pair, label, np.random.default_rng([*key, 1 + index])), label


class Shares(DistributedSampler):
    """One process's part of each batch. It never pads, which would bias a mean."""

    def __init__(self, copies: Copies, batch_size: int, processes: int, rank: int) -> None:
        super().__init__(copies, processes, rank, shuffle=False)
        self.indices = np.arange(len(copies)).reshape(-1, batch_size)[:, rank::processes]

    def __len__(self) -> int:
        return self.indices.size

    def __iter__(self) -> Iterator[tuple[int, int]]:
        for index in self.indices.flat:
            yield self.epoch, int(index)


class PairDataModule(LightningDataModule):
    """An epoch is one batch, or two at `batch_size` 1, and shows both graphs equally often.

    >>> from app.families.kchains import kchains
    >>> [(graphs, labels)] = PairDataModule(kchains(4), batch_size=4).train_dataloader()
    >>> graphs.num_graphs, sorted(labels.tolist())
    (4, [0, 0, 1, 1])
    """

    def __init__(
        self, pair: Pair, seed: int = 0, batch_size: int = 8, dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__()
        self.pair, self.seed, self.batch_size, self.dtype = pair, seed, batch_size, dtype

    def train_dataloader(self) -> DataLoader:
        return self._loader(TRAINING, max(2, self.batch_size), self.batch_size)

    def val_dataloader(self) -> DataLoader:
        return self._held_out(VALIDATION, VALIDATION_GRAPHS)

    def test_dataloader(self) -> DataLoader:
        return self._held_out(TEST, TEST_GRAPHS)

    def calibration_batch(self) -> Batch:
        """Training copies of both graphs, the same in every process."""
        rng = np.random.default_rng([self.seed, CALIBRATION])
        sides = [0, 1] * max(1, self.batch_size // 2)
        return to_batch([pair_copy(self.pair, side, rng) for side in sides], self.dtype)

    def _held_out(self, stream: int, graphs: int) -> DataLoader:
        edges = max(1, *(graph.edge_index.shape[1] for graph in self.pair.graphs))
        processes = self.trainer.world_size if self.trainer else 1
        wanted = max(min(32, EVALUATION_EDGES // edges), processes)
        power_of_two = 1 << (wanted - 1).bit_length()  # which divides `graphs`
        return self._loader(stream, graphs, min(graphs, power_of_two))

    def _loader(self, stream: int, graphs: int, batch_size: int) -> DataLoader:
        place = (self.trainer.world_size, self.trainer.global_rank) if self.trainer else (1, 0)
        copies = Copies(self.pair, self.seed, stream, graphs)
        shares = Shares(copies, batch_size, *place)
        collate = partial(_collate, dtype=self.dtype)
        return ResumableLoader(copies, shares.indices.shape[1], sampler=shares, collate_fn=collate)


@lru_cache(maxsize=4)
def _labels(key: tuple[int, ...], size: int) -> Array:
    return np.random.default_rng(key).permutation(size) % 2


def _collate(items: Sequence[tuple[Graph, int]], dtype: torch.dtype) -> Labelled:
    graphs, labels = zip(*items, strict=True)
    return to_batch(graphs, dtype), torch.tensor(labels)
