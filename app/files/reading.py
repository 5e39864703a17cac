"""Frames from files and from structures in memory."""

import lzma
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from app.errors import InputError, NoPositions, located, one_line
from app.files.conversion import in_electronvolts
from app.files.endings import listing
from app.files.format_table import format_of
from app.files.frame import Frame, Unparsed, parsed
from app.files.hints import NO_HINTS, Hints
from app.files.in_memory import converted
from app.files.keys import Keys, Wanted, choose_keys, potential_energies
from app.files.source import Source

NO_WISHES = Wanted()


class Entry(NamedTuple):
    """A frame that is found, and parsed when it is asked for."""

    place: str
    parse: Unparsed
    hints: Hints = NO_HINTS
    file: str = ""

    def frame(self) -> Frame:
        """In eV and Å."""
        try:
            frame = self.parse()
            if self.file or self.hints.wanted != NO_WISHES:
                frame = replace(frame, wanted=self.hints.wanted, file=self.file or frame.file)
            return in_electronvolts(frame, self.hints)
        except InputError:
            with located(self.place) if self.place else nullcontext():
                raise


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_frames(source: Any, hints: Hints = NO_HINTS) -> Iterator[Frame]:
    """Every frame of a file, a folder or a glob, or the one frame of a structure in memory.

    >>> [frame.graph.z.tolist() for frame in read_frames(([8, 1], [[0, 0, 0], [1, 0, 0]]))]
    [[8, 1]]
    """
    return (entry.frame() for entry in entries(source, hints))


def entries(source: Any, hints: Hints = NO_HINTS) -> Iterator[Entry]:
    if is_path(source):
        files = listing(os.fspath(source), hints.format).files
        for file in files:
            with suppress(NoPositions) if len(files) > 1 else nullcontext():
                yield from file_entries(file, hints)
        return
    place = f"The given {type(source).__name__}"
    with located(place):
        frame = converted(source)
    yield Entry(place, parsed(frame), hints)


def file_entries(file: str, hints: Hints) -> Iterator[Entry]:
    source = Source(Path(file).expanduser(), hints)
    count = 0
    try:
        if not source.path.is_dir():
            source.path.open("rb").close()  # a missing file is not one of an unknown format
        for unparsed, keys in _with_the_keys_of_the_file(format_of(source).read(source), hints):
            yield Entry(f"{file}, frame {count}", unparsed, keys, file)
            source.unpacked = 0
            count += 1
        if not count:
            raise InputError("the file is empty or lists no atoms")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged ({one_line(error)})"
        raise InputError(f"Cannot read {file}: {reason}.") from error
    except InputError:
        with located(f"{file}, frame {count}"):
            raise


def for_sources(hints: Hints, sources: Iterable[Any]) -> Hints:
    """Extended XYZ is in Å, unless `--units` is given and can mean none of the other files."""
    if hints.units is None:
        return hints
    for source in filter(is_path, sources):
        for file in listing(os.fspath(source), hints.format).files:
            with suppress(InputError):  # which comes again when the file is read
                if "units" in next(file_entries(file, hints)).frame().hints:
                    return hints
    return replace(hints, scales_extended_xyz=True)


def _with_the_keys_of_the_file(
    frames: Iterable[Unparsed], hints: Hints
) -> Iterator[tuple[Unparsed, Hints]]:
    """So that a frame which lacks one of the file's labels does not get that of another method.

    The keys are those of the first frame. If that has several energies and no clear choice, as a
    lone atom with a model's prediction may, they are those of the second.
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
