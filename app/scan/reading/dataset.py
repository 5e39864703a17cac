"""Reading and surveying a whole data set, on several cores if it is large."""

import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NoReturn, TypedDict

import numpy as np

from app.errors import InputError, NoPositions, located
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import converted
from app.files.listing import listing
from app.files.reading import Entry, entries, file_entries, is_path
from app.files.source import OPENERS, SourceFile
from app.files.summary import Tally
from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, numbered
from app.oracle.colours.steps import Steps, assembled
from app.report import progress
from app.scan.reading.batches import Batch, Remarks, Request, Survey, Tables, survey
from app.scan.reading.frames import Growing
from app.scan.reading.invariants import formulas
from app.scan.reading.topology import BINS

MAX_ATOMS = 40_000_000
MAX_FRAMES = 3_000_000
BATCH_FRAMES, BATCH_BYTES = 1_000, 4_000_000
WORTH_WORKERS = 8.0  # seconds of work ahead, several times what it takes to start them


class Source(TypedDict):
    path: str
    first_frame: int


class Skipped(TypedDict):
    path: str
    reason: str


@dataclass
class Inputs:
    """The files and structures of a training set and then a test set, each under a number."""

    hints: Hints
    items: list[Any] = field(default_factory=list)
    training_items: int = 0
    passed_over: list[str] = field(default_factory=list)
    unreadable: dict[int, str] = field(default_factory=dict)
    without_positions: dict[int, None] = field(default_factory=dict)  # such as files of forces

    def add(self, sources: Iterable[Any] | Any) -> None:
        is_one = is_path(sources) or any(
            hasattr(sources, one) for one in ("get_atomic_numbers", "is_multigraph")
        )
        for source in [sources] if is_one else sources:
            found = listing(str(source), self.hints.format) if is_path(source) else None
            if isinstance(sources, Iterator) and not found:  # which may change it before the next
                with located(f"Structure {len(self.items)}"):
                    source = converted(source)
            self.items += found.files if found else [source]
            self.passed_over += found.passed_over if found else []

    def sources(self, of_each_frame: Array) -> list[Source]:
        numbers, first = np.unique(of_each_frame, return_index=True)
        pairs = zip(
            (self.items[number] for number in numbers.tolist()), first.tolist(), strict=True
        )
        return [{"path": item, "first_frame": frame} for item, frame in pairs if is_path(item)]

    def files(self, numbers: Iterable[int]) -> list[SourceFile]:
        """Of these items, or none unless all are files."""
        items = [self.items[number] for number in numbers]
        are_files = all(map(is_path, items))
        return (
            [SourceFile(Path(item).expanduser(), self.hints) for item in items] if are_files else []
        )

    def skipped(self) -> list[Skipped]:
        names = [item if is_path(item) else f"structure {i}" for i, item in enumerate(self.items)]
        return [{"path": names[i], "reason": why} for i, why in sorted(self.unreadable.items())]

    def first_frame(self) -> Frame | None:
        """The first that can be read."""
        for _, entry in self.numbered_entries():
            with suppress(InputError):
                return entry.frame()
        return None

    def weight(self) -> int:
        """Roughly the bytes of all frames, as text."""
        paths = [Path(item).expanduser() for item in self.items if is_path(item)]
        sizes = [(path.stat().st_size, path.suffix in OPENERS) for path in paths if path.is_file()]
        in_memory = 2_000 * (len(self.items) - len(paths))
        return in_memory + sum(4 * size if is_packed else size for size, is_packed in sizes)

    def entries(self, number: int) -> Iterator[Entry]:
        item = self.items[number]
        if is_path(item):
            yield from file_entries(item, self.hints)
            return
        in_test = number - self.training_items
        place = f"Frame {number}" if in_test < 0 else f"Test frame {in_test}"
        with located(place):
            [entry] = entries(item, self.hints)
        yield entry._replace(place=place)

    def numbered_entries(self) -> Iterator[tuple[int, Entry]]:
        """A file that fails yields an entry that fails, so errors keep their order."""
        for number in range(len(self.items)):
            try:
                for entry in self.entries(number) if number not in self.unreadable else ():
                    yield number, entry
            except InputError as error:
                has_company = (self.training_items, len(self.items) - self.training_items)
                if (
                    isinstance(error, NoPositions)
                    and has_company[number >= self.training_items] > 1
                ):
                    self.without_positions[number] = None
                else:
                    yield number, Entry("", Unparsed(_fail, (str(error),)))

    def frames_at(self, wanted: Collection[int]) -> dict[int, Frame]:
        """Read again, with all the labels that the survey does not keep."""
        all_frames = enumerate(islice(self.numbered_entries(), max(wanted, default=-1) + 1))
        return {frame: entry.frame() for frame, (_, entry) in all_frames if frame in wanted}


@dataclass(frozen=True)
class DataSet(Tables):
    """The training frames, followed by the test frames."""

    wl: list[Steps]  # by cutoff
    borderline: list[Array]
    histogram: Array  # of the training frames' distances
    size: int  # of the training set
    remarks: Remarks

    def forces(self, frame: int) -> Array:
        """`[atoms, 3]` in eV/Å, with NaN where the frame has none."""
        return self.labels.forces[self.frames.start[frame] :][: self.frames.size[frame]]

    def with_magnetic_types(self) -> "DataSet":
        """Atoms of one element whose initial moments differ become atoms of different types."""
        frames, facts = self.frames, self.facts
        if not facts.is_magnetic.any():
            return self
        has_moment = facts.moments.any(axis=1)
        atoms = np.flatnonzero(np.repeat(facts.is_magnetic, frames.size))[has_moment]
        z = frames.z.copy()
        z[atoms] = z.max() + 1 + numbered(combine(z[atoms], *facts.moments[has_moment].T))
        typed = replace(frames, z=z)
        return replace(
            self, frames=typed, invariants=replace(self.invariants, formula=formulas(typed))
        )


def read_data_set(
    inputs: Inputs, request: Request, check: Callable[[Remarks], None], jobs: int
) -> DataSet:
    """`check` sees the remarks on each batch, and may end the reading."""
    tables: dict[str, Growing] = {table.name: Growing() for table in fields(Tables)}
    wl: list[list[tuple[Array, Steps]]] = [[] for _ in request.cutoffs]
    borderline: list[list[Array]] = [[] for _ in request.cutoffs]
    histogram, remarks, frames, size, atoms = np.zeros(BINS, int), Remarks(), 0, 0, 0
    progress.stage("Reading")
    for part, found in _surveys(inputs, request, jobs):
        check(found)
        is_training = part is None or part.facts.source[0] < inputs.training_items
        remarks.add(found if is_training else replace(found, tally=Tally()))
        if part is None:
            continue
        for name, table in tables.items():
            table.append(getattr(part, name))
        for column in range(len(request.cutoffs)):
            wl[column] += [(frames + some, steps) for some, steps in part.wl[column]]
            borderline[column].append(part.borderline[column])
        frames, atoms = frames + len(part.frames), atoms + len(part.frames.z)
        if part.facts.source[0] < inputs.training_items:
            histogram, size = histogram + part.histogram, frames
        if atoms > MAX_ATOMS or frames > MAX_FRAMES:
            raise InputError(
                f"The limit is {MAX_FRAMES:,} frames and {MAX_ATOMS:,} atoms in all. "
                "Scan fewer files."
            )
        progress.advance(len(part.frames))
    if not size:
        reasons = list(remarks.unreadable.values())[:1]
        raise InputError(" ".join(["There are no structures to scan.", *reasons]))
    return DataSet(
        **{name: table.finished() for name, table in tables.items()},
        wl=[assembled(parts, frames) for parts in wl],
        borderline=[np.concatenate(parts) for parts in borderline],
        histogram=histogram,
        size=size,
        remarks=remarks,
    )


def _fail(message: str) -> NoReturn:
    raise InputError(message)


def _batches(inputs: Inputs) -> Iterator[Batch]:
    """None holds both training and test frames."""
    batch: Batch = []
    weight = 0
    for number, entry in inputs.numbered_entries():
        is_first_test = bool(batch) and batch[-1][0] < inputs.training_items <= number
        if len(batch) == BATCH_FRAMES or weight > BATCH_BYTES or is_first_test:
            yield batch
            batch, weight = [], 0
        batch.append((number, entry.place, entry.hints, entry.file, *entry.parse))
        weight += entry.parse.weight
    if batch:
        yield batch


def _surveys(
    inputs: Inputs, request: Request, jobs: int
) -> Iterator[tuple[Survey | None, Remarks]]:
    """In their order, however many processes there are."""
    batches, started, done, total = _batches(inputs), time.perf_counter(), 0, inputs.weight()
    for batch in batches:
        ahead = (time.perf_counter() - started) * max(total / done - 1, 1) if done else 0
        done += sum(weight for *_, weight in batch)
        if jobs > 1 and ahead > WORTH_WORKERS:
            from joblib import Parallel, delayed

            tasks = (delayed(survey)(some, request) for some in chain([batch], batches))
            with warnings.catch_warnings(action="ignore"):  # of the tasks left over by an error
                yield from Parallel(jobs, return_as="generator", batch_size=1)(tasks)
            return
        yield survey(batch, request)
