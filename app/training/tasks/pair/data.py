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

# Both are powers of two, so that any smaller power of two cuts them into equal batches.
VALIDATION_GRAPHS = 32
TEST_GRAPHS = 128  # a network that guesses gets all of them right once in 2¹²⁸ runs
EVALUATION_EDGES = 500  # in one batch of held-out copies, roughly
EVALUATION_GRAPHS = 32  # in one such batch, at most, unless there are more processes
TRAINING, CALIBRATION, VALIDATION, TEST = range(4)  # separate streams of random numbers

# The graphs and their labels `[graphs]`. The labels stay out of the batch, which the network sees.
LabelledBatch = tuple[Batch, Tensor]


class Copies(Dataset):
    """Randomly moved and relabelled copies of both graphs, each with its label.

    Every copy follows from (seed, stream, epoch, index), whatever the devices or restarts.

    Args:
        pair: The two graphs.
        seed: The run's seed.
        stream: TRAINING, whose copies are new in each epoch, or VALIDATION or TEST.
        size: The number of copies, half of them of each graph.
    """

    def __init__(self, pair: Pair, seed: int, stream: int, size: int) -> None:
        self.pair = pair
        self.seed = seed
        self.stream = stream
        self.size = size

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, epoch_and_index: tuple[int, int]) -> tuple[Graph, int]:
        epoch, index = epoch_and_index
        if self.stream != TRAINING:
            epoch = 0
        key = (self.seed, self.stream, epoch)
        label = int(_shuffled_labels(key, self.size)[index])
        rng = np.random.default_rng([*key, 1 + index])
        return pair_copy(self.pair, label, rng), label


class CopySampler(DistributedSampler):
    """Gives one process its part of each batch. It never pads, which would bias a mean.

    Args:
        copies: Their number is a multiple of `batch_size`.
        batch_size: Over all processes.
        processes: How many share each batch.
        rank: The number of this process.
    """

    def __init__(self, copies: Copies, batch_size: int, processes: int, rank: int) -> None:
        super().__init__(copies, processes, rank, shuffle=False)
        batches = np.arange(len(copies)).reshape(-1, batch_size)
        self.indices = batches[:, rank::processes]  # [batches, this process's part]

    def __len__(self) -> int:
        return self.indices.size

    def __iter__(self) -> Iterator[tuple[int, int]]:
        for index in self.indices.flat:
            yield self.epoch, int(index)


class PairDataModule(LightningDataModule):
    """An epoch is one batch, or two at `batch_size` 1, and shows both graphs equally often.

    Args:
        pair: The two graphs.
        seed: From which every copy follows.
        batch_size: Graphs in one step, over all processes.
        dtype: Of the batches.

    >>> from app.families.kchains import kchains
    >>> [(graphs, labels)] = PairDataModule(kchains(4), batch_size=4).train_dataloader()
    >>> graphs.num_graphs, sorted(labels.tolist())
    (4, [0, 0, 1, 1])
    """

    def __init__(
        self, pair: Pair, seed: int = 0, batch_size: int = 8, dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__()
        self.pair = pair
        self.seed = seed
        self.batch_size = batch_size
        self.dtype = dtype

    def train_dataloader(self) -> DataLoader:
        return self._loader(TRAINING, max(2, self.batch_size), self.batch_size)

    def val_dataloader(self) -> DataLoader:
        return self._held_out(VALIDATION, VALIDATION_GRAPHS)

    def test_dataloader(self) -> DataLoader:
        return self._held_out(TEST, TEST_GRAPHS)

    def calibration_batch(self) -> Batch:
        """Copies of both graphs for the head's statistics, the same in every process and epoch."""
        rng = np.random.default_rng([self.seed, CALIBRATION])
        labels = [0, 1] * max(1, self.batch_size // 2)
        return to_batch([pair_copy(self.pair, label, rng) for label in labels], self.dtype)

    def _held_out(self, stream: int, size: int) -> DataLoader:
        """Small graphs go into large batches, and every process gets a graph of each."""
        edges = max(graph.edge_index.shape[1] for graph in self.pair.graphs)
        graphs_that_fit = min(EVALUATION_GRAPHS, EVALUATION_EDGES // max(1, edges))
        processes, _ = self._processes_and_rank()
        batch_size = 1
        while batch_size < max(graphs_that_fit, processes):
            batch_size *= 2
        return self._loader(stream, size, min(size, batch_size))

    def _loader(self, stream: int, size: int, batch_size: int) -> DataLoader:
        copies = Copies(self.pair, self.seed, stream, size)
        processes, rank = self._processes_and_rank()
        sampler = CopySampler(copies, batch_size, processes, rank)
        return ResumableLoader(
            copies,
            batch_size=sampler.indices.shape[1],
            sampler=sampler,
            collate_fn=partial(_collate, dtype=self.dtype),
        )

    def _processes_and_rank(self) -> tuple[int, int]:
        if self.trainer is None:
            return 1, 0
        return self.trainer.world_size, self.trainer.global_rank


@lru_cache(maxsize=4)
def _shuffled_labels(key: tuple[int, ...], size: int) -> Array:
    """`[size]`, with 0 and 1 equally often."""
    return np.random.default_rng(key).permutation(size) % 2


def _collate(copies: Sequence[tuple[Graph, int]], dtype: torch.dtype) -> LabelledBatch:
    graphs = [graph for graph, _ in copies]
    labels = [label for _, label in copies]
    return to_batch(graphs, dtype), torch.tensor(labels)
