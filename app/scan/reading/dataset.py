"""Reading a whole data set into tables, batch by batch, and on several cores if it is large."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from itertools import chain

import numpy as np

from app.errors import InputError
from app.files.summary import Tally
from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, numbered
from app.oracle.colours.steps import Steps, assembled
from app.report import progress
from app.scan.reading.batches import Batch, BatchTables, Request, Tables, read_batch
from app.scan.reading.growing import GrowingTable
from app.scan.reading.inputs import Inputs
from app.scan.reading.invariants import formulas
from app.scan.reading.remarks import Remarks
from app.scan.reading.topology import BINS

# All tables stay in memory, which sets these limits.
MAX_ATOMS = 40_000_000
MAX_FRAMES = 3_000_000
# A batch ends at whichever of these it reaches first.
BATCH_FRAMES = 1_000
BATCH_BYTES = 4_000_000
WORTH_WORKERS = 8.0  # seconds of work ahead, several times what it takes to start them

BatchOutcome = tuple[BatchTables | None, Remarks]


@dataclass(frozen=True)
class DataSet(Tables):
    """The tables of all frames: the training frames, followed by the test frames.

    Attributes:
        wl: For each cutoff, the frames' colours under the WL test, `[iterations, frames]`.
        borderline: For each cutoff, the distances in Å that rounding may put on either side of it.
        histogram: `[BINS]`, the counts of the distances in the training frames.
        size: The number of training frames.
        remarks: What the reading came across besides the frames.
    """

    wl: list[Steps]
    borderline: list[Array]
    histogram: Array
    size: int
    remarks: Remarks

    @property
    def has_test_frames(self) -> bool:
        return self.size < len(self.frames)

    def forces(self, frame: int) -> Array:
        """One frame's forces, `[atoms, 3]` in eV/Å, with NaN where it has none."""
        return self.labels.forces[self.frames.atom_rows(frame)]

    def with_magnetic_types(self) -> "DataSet":
        """The same set, in which atoms of one element with different moments differ in type."""
        facts = self.facts
        if not facts.is_magnetic.any():
            return self
        atoms_of_magnetic_frames = np.flatnonzero(np.repeat(facts.is_magnetic, self.frames.size))
        has_moment = facts.moments.any(axis=1)
        atoms = atoms_of_magnetic_frames[has_moment]
        z = self.frames.z.copy()
        new_type = numbered(combine(z[atoms], *facts.moments[has_moment].T))
        z[atoms] = z.max() + 1 + new_type
        frames = replace(self.frames, z=z)
        invariants = replace(self.invariants, formula=formulas(frames))
        return replace(self, frames=frames, invariants=invariants)


def read_data_set(
    inputs: Inputs, request: Request, check: Callable[[Remarks], None], jobs: int
) -> DataSet:
    """Read every frame once, and keep what the rest of a scan needs of it.

    Args:
        inputs: The files and structures.
        request: The settings that decide what is kept of a frame.
        check: Is called with the remarks on each batch, and may raise to end the reading.
        jobs: The most processes to use.
    """
    joined = _JoinedBatches(len(request.cutoffs))
    remarks = Remarks()
    progress.stage("Reading")
    for batch, batch_remarks in _read_batches(inputs, request, jobs):
        check(batch_remarks)
        if batch is None:
            remarks.add(batch_remarks)
            continue
        is_training = batch.facts.source[0] < inputs.training_items
        if not is_training:  # the summary of the labels is about the training set alone
            batch_remarks = replace(batch_remarks, tally=Tally())
        remarks.add(batch_remarks)
        joined.append(batch, is_training)
        if joined.atoms > MAX_ATOMS or joined.frames > MAX_FRAMES:
            raise InputError(
                f"The limit is {MAX_FRAMES:,} frames and {MAX_ATOMS:,} atoms in all. "
                "Scan fewer files."
            )
        progress.advance(len(batch.frames))
    if not joined.training_frames:
        first_reason = list(remarks.unreadable.values())[:1]
        raise InputError(" ".join(["There are no structures to scan.", *first_reason]))
    return joined.data_set(remarks)


class _JoinedBatches:
    """The batches that have been read so far."""

    def __init__(self, cutoffs: int) -> None:
        self.tables: dict[str, GrowingTable] = {}
        for table in fields(Tables):
            self.tables[table.name] = GrowingTable()
        self.wl: list[list[tuple[Array, Steps]]] = [[] for _ in range(cutoffs)]
        self.borderline: list[list[Array]] = [[] for _ in range(cutoffs)]
        self.histogram = np.zeros(BINS, int)
        self.frames = 0
        self.training_frames = 0
        self.atoms = 0

    def append(self, batch: BatchTables, is_training: bool) -> None:
        for name, table in self.tables.items():
            table.append(getattr(batch, name))
        for column, histories in enumerate(batch.wl):
            for frames_in_batch, steps in histories:
                self.wl[column].append((self.frames + frames_in_batch, steps))
            self.borderline[column].append(batch.borderline[column])
        self.frames += len(batch.frames)
        self.atoms += len(batch.frames.z)
        if is_training:
            self.histogram += batch.histogram
            self.training_frames = self.frames

    def data_set(self, remarks: Remarks) -> DataSet:
        return DataSet(
            **{name: table.finished() for name, table in self.tables.items()},
            wl=[assembled(histories, self.frames) for histories in self.wl],
            borderline=[np.concatenate(distances) for distances in self.borderline],
            histogram=self.histogram,
            size=self.training_frames,
            remarks=remarks,
        )


def _batches(inputs: Inputs) -> Iterator[Batch]:
    """Cut the frames into batches, none of which holds both training and test frames."""
    batch: Batch = []
    weight = 0
    last_number = 0
    for number, entry in inputs.numbered_entries():
        is_full = len(batch) == BATCH_FRAMES or weight > BATCH_BYTES
        starts_the_test_set = last_number < inputs.training_items <= number
        if batch and (is_full or starts_the_test_set):
            yield batch
            batch = []
            weight = 0
        batch.append((number, entry.place, entry.hints, entry.file, *entry.parse))
        weight += entry.parse.weight
        last_number = number
    if batch:
        yield batch


def _read_batches(inputs: Inputs, request: Request, jobs: int) -> Iterator[BatchOutcome]:
    """Read in this process, until its pace shows that more processes are worth starting."""
    started = time.perf_counter()
    total_bytes = inputs.weight()
    bytes_read = 0
    batches = _batches(inputs)
    for batch in batches:
        seconds_ahead = 0.0
        if bytes_read:
            seconds_so_far = time.perf_counter() - started
            seconds_ahead = seconds_so_far * max(total_bytes / bytes_read - 1, 1)
        if jobs > 1 and seconds_ahead > WORTH_WORKERS:
            yield from _read_in_parallel(chain([batch], batches), request, jobs)
            return
        yield read_batch(batch, request)
        bytes_read += sum(weight for *_, weight in batch)


def _read_in_parallel(
    batches: Iterable[Batch], request: Request, jobs: int
) -> Iterator[BatchOutcome]:
    """The outcomes come in the order of the batches."""
    from joblib import Parallel, delayed

    tasks = (delayed(read_batch)(batch, request) for batch in batches)
    with warnings.catch_warnings(action="ignore"):  # of the tasks left over by an error
        yield from Parallel(jobs, return_as="generator", batch_size=1)(tasks)
