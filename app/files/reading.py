"""Frames from files and from structures in memory."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from app.errors import InputError, NoPositions, located, one_line
from app.files.conversion import in_electronvolts
from app.files.format_table import format_of
from app.files.frame import Frame, Unparsed, parsed
from app.files.hints import NO_HINTS, Hints
from app.files.in_memory import converted
from app.files.keys import Keys, Wanted, choose_keys, potential_energies
from app.files.listing import listing
from app.files.source import DAMAGED, SourceFile

NO_WISHES = Wanted()


class Entry(NamedTuple):
    """A frame that has been found, and that is parsed when it is asked for.

    Attributes:
        place: What messages call it, such as "a.xyz, frame 3".
        parse: Makes the frame, with its labels as the file has them.
        hints: What the user says about the file.
        file: The file that it lies in. Empty for a structure from memory.
    """

    place: str
    parse: Unparsed
    hints: Hints = NO_HINTS
    file: str = ""

    def frame(self) -> Frame:
        """Parse the frame, and convert it to eV and Å."""
        try:
            frame = self.parse()
            if self.file or self.hints.wanted != NO_WISHES:
                frame = replace(frame, wanted=self.hints.wanted, file=self.file or frame.file)
            return in_electronvolts(frame, self.hints)
        except InputError:
            if not self.place:
                raise
            with located(self.place):
                raise


def is_path(source: Any) -> bool:
    """Whether a source names files, and is no structure in memory."""
    return isinstance(source, str | os.PathLike)


def read_frames(source: Any, hints: Hints = NO_HINTS) -> Iterator[Frame]:
    """Yield the frames of a source one at a time, in eV and Å.

    Args:
        source: A file, a folder or a glob, or one structure in memory.
        hints: What the user says about the files.

    >>> [frame.graph.z.tolist() for frame in read_frames(([8, 1], [[0, 0, 0], [1, 0, 0]]))]
    [[8, 1]]
    """
    for entry in entries(source, hints):
        yield entry.frame()


def entries(source: Any, hints: Hints = NO_HINTS) -> Iterator[Entry]:
    """Yield the frames of a source without parsing them. It takes what `read_frames` takes."""
    if not is_path(source):
        place = f"The given {type(source).__name__}"
        with located(place):
            frame = converted(source)
        yield Entry(place, parsed(frame), hints)
        return
    files = listing(os.fspath(source), hints.format).files
    for file in files:
        try:
            yield from file_entries(file, hints)
        except NoPositions:
            if len(files) == 1:  # among several, a file of forces or velocities is passed over
                raise


def file_entries(file: str, hints: Hints) -> Iterator[Entry]:
    """Yield the frames of one file without parsing them. An error names the file and the frame."""
    source = SourceFile(Path(file).expanduser(), hints)
    count = 0
    try:
        if not source.path.is_dir():
            source.path.open("rb").close()  # a missing file is not one of an unknown format
        frames = format_of(source).read(source)
        for unparsed, hints_with_keys in _with_the_keys_of_the_file(frames, hints):
            yield Entry(f"{file}, frame {count}", unparsed, hints_with_keys, file)
            source.unpacked = 0
            count += 1
        if count == 0:
            raise InputError("the file is empty or lists no atoms")
    except DAMAGED as error:
        reason = getattr(error, "strerror", None) or f"it is damaged ({one_line(error)})"
        raise InputError(f"Cannot read {file}: {reason}.") from error
    except InputError:
        with located(f"{file}, frame {count}"):
            raise


def for_sources(hints: Hints, sources: Iterable[Any]) -> Hints:
    """Decide whether `--units` also holds for extended XYZ, which is otherwise in Å.

    It does if none of the other files takes it.

    Args:
        hints: What the user has said.
        sources: All that one job reads, as `read_frames` takes them.
    """
    if hints.units is None:
        return hints
    for source in filter(is_path, sources):
        for file in listing(os.fspath(source), hints.format).files:
            if _takes_the_users_unit(file, hints):
                return hints
    return replace(hints, scales_extended_xyz=True)


def _takes_the_users_unit(file: str, hints: Hints) -> bool:
    try:
        first = next(file_entries(file, hints))
        return "units" in first.frame().hints
    except InputError:  # which comes again when the file is read
        return False


def _with_the_keys_of_the_file(
    frames: Iterable[Unparsed], hints: Hints
) -> Iterator[tuple[Unparsed, Hints]]:
    """Yield each frame with hints that name the keys of the file's labels.

    Then a frame which lacks one of those labels does not get that of another method. The keys are
    those of the first frame. If that has several energies and no clear choice, as a lone atom with
    a model's prediction may, they are those of the second.
    """
    frames = iter(frames)
    first = next(frames, None)
    if first is None:
        return
    try:
        second = next(frames, None)
    except InputError:  # the first frame is sound, so the message must name the second
        yield first, hints
        raise
    if second is None:
        yield first, hints
        return
    keys, energies = _keys_and_energies(first, hints)
    if keys.energy is None and len(energies) > 1:
        keys, _ = _keys_and_energies(second, hints)
    hints = replace(hints, wanted=replace(hints.wanted, first=keys))
    for unparsed in chain([first, second], frames):
        yield unparsed, hints


def _keys_and_energies(unparsed: Unparsed, hints: Hints) -> tuple[Keys, list[str]]:
    """The keys that this frame would be read with by itself, and all its potential energies."""
    try:
        frame = unparsed()
    except InputError:  # which comes again when the frame is asked for
        return Keys(), []
    keys = choose_keys(frame.properties, frame.arrays, hints.wanted)
    return keys, potential_energies(frame.properties, frame.arrays)
