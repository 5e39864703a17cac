"""The files and structures that the user gave, and the frames that they hold."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from app.errors import InputError, NoPositions, located
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import converted
from app.files.listing import listing
from app.files.reading import Entry, entries, file_entries, is_path
from app.files.source import OPENERS, SourceFile
from app.geometry.graph import Array
from app.scan.reading.result import FileInSet, Skipped

# Rough sizes, which only decide whether more processes are worth starting.
BYTES_OF_A_STRUCTURE = 2_000  # as text, for one that is given in memory
COMPRESSION = 4  # of a packed text file


@dataclass
class Inputs:
    """The items of a training set, followed by those of a test set.

    An item is a file or a structure in memory. Its number is its place in `items`.

    Attributes:
        hints: What the user said about how to read the files.
        items: The paths and the structures.
        training_items: How many of them belong to the training set.
        passed_over: The files in a folder or a glob that are of no known format.
        unreadable: By number, why an item cannot be read.
        without_positions: The numbers of files that hold no structure, such as files of forces.
    """

    hints: Hints
    items: list[Any] = field(default_factory=list)
    training_items: int = 0
    passed_over: list[str] = field(default_factory=list)
    unreadable: dict[int, str] = field(default_factory=dict)
    without_positions: set[int] = field(default_factory=set)

    def add(self, sources: Iterable[Any] | Any) -> None:
        """Append a file, a folder, a glob or a structure, or any iterable of those."""
        is_iterator = isinstance(sources, Iterator)
        if _is_single_source(sources):
            sources = [sources]
        for source in sources:
            if is_path(source):
                contents = listing(str(source), self.hints.format)
                self.items += contents.files
                self.passed_over += contents.passed_over
            elif is_iterator:  # a generator may change this object before it yields it again
                with located(f"Structure {len(self.items)}"):
                    self.items.append(converted(source))
            else:
                self.items.append(source)

    def sources(self, item_of_frame: Array) -> list[FileInSet]:
        """The files among some frames' items, each with the first of those frames that it holds.

        Args:
            item_of_frame: `[frames]`, the number of each frame's item.
        """
        numbers, first_frames = np.unique(item_of_frame, return_index=True)
        files = []
        for number, first_frame in zip(numbers.tolist(), first_frames.tolist(), strict=True):
            if is_path(self.items[number]):
                files.append(FileInSet(path=self.items[number], first_frame=first_frame))
        return files

    def files(self, numbers: Iterable[int]) -> list[SourceFile]:
        """These items as files to read, or an empty list if any of them is no file."""
        items = [self.items[number] for number in numbers]
        if not all(is_path(item) for item in items):
            return []
        return [SourceFile(Path(item).expanduser(), self.hints) for item in items]

    def skipped(self) -> list[Skipped]:
        """The unreadable items in their order, each with the reason."""
        skipped = []
        for number, reason in sorted(self.unreadable.items()):
            name = self.items[number]
            if not is_path(name):
                name = f"structure {number}"
            skipped.append(Skipped(path=name, reason=reason))
        return skipped

    def first_frame(self) -> Frame | None:
        """The first frame that can be read, or None if there is none."""
        for _, entry in self.numbered_entries():
            with suppress(InputError):
                return entry.frame()
        return None

    def weight(self) -> int:
        """Roughly how many bytes all frames take as text."""
        total = 0
        for item in self.items:
            if not is_path(item):
                total += BYTES_OF_A_STRUCTURE
                continue
            path = Path(item).expanduser()
            if not path.is_file():
                continue
            size = path.stat().st_size
            if path.suffix in OPENERS:
                size *= COMPRESSION
            total += size
        return total

    def numbered_entries(self) -> Iterator[tuple[int, Entry]]:
        """Every frame in order, not yet parsed, with the number of its item.

        A file that fails yields an entry that fails when it is parsed. So errors keep their order,
        however many processes do the parsing.
        """
        for number in range(len(self.items)):
            if number in self.unreadable:
                continue
            try:
                for entry in self._entries(number):
                    yield number, entry
            except InputError as error:
                if isinstance(error, NoPositions) and self._items_in_the_set_of(number) > 1:
                    self.without_positions.add(number)
                else:
                    yield number, Entry("", Unparsed(_fail, (str(error),)))

    def frames_at(self, wanted: Collection[int]) -> dict[int, Frame]:
        """Read some frames again, for what the tables of a `DataSet` do not keep.

        Args:
            wanted: Their numbers, counted through the training frames and then the test frames.
        """
        last = max(wanted, default=-1)
        frames = {}
        for frame, (_, entry) in enumerate(islice(self.numbered_entries(), last + 1)):
            if frame in wanted:
                frames[frame] = entry.frame()
        return frames

    def _entries(self, number: int) -> Iterator[Entry]:
        item = self.items[number]
        if is_path(item):
            yield from file_entries(item, self.hints)
            return
        if number < self.training_items:
            place = f"Frame {number}"
        else:
            place = f"Test frame {number - self.training_items}"
        with located(place):
            [entry] = entries(item, self.hints)
        yield entry._replace(place=place)

    def _items_in_the_set_of(self, number: int) -> int:
        if number < self.training_items:
            return self.training_items
        return len(self.items) - self.training_items


def _is_single_source(sources: Any) -> bool:
    """A path, ASE's atoms and a networkx graph can be iterated over, but each is one source."""
    is_atoms = hasattr(sources, "get_atomic_numbers")
    is_networkx_graph = hasattr(sources, "is_multigraph")
    return is_path(sources) or is_atoms or is_networkx_graph


def _fail(message: str) -> NoReturn:
    raise InputError(message)
