"""Frames from files and from structures in memory."""

import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from app.errors import InputError, NoPositions, located, one_line
from app.files.endings import format_of, listing
from app.files.frame import Frame, Unparsed, parsed
from app.files.hints import NO_HINTS, Hints
from app.files.in_memory import converted
from app.files.source import Source


class Entry(NamedTuple):
    """A frame that is found, and parsed when it is asked for."""

    place: str
    parse: Unparsed

    def frame(self) -> Frame:
        try:
            return self.parse()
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
    yield Entry(place, parsed(frame))


def file_entries(file: str, hints: Hints) -> Iterator[Entry]:
    source, count = Source(Path(file).expanduser(), hints), 0
    try:
        if not source.path.is_dir():
            source.path.open("rb").close()  # a missing file is not one of an unknown format
        for unparsed in format_of(source).read(source):
            yield Entry(f"{file}, frame {count}", unparsed)
            source.unpacked, count = 0, count + 1
        if not count:
            raise InputError("the file is empty or lists no atoms")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged ({one_line(error)})"
        raise InputError(f"Cannot read {file}: {reason}.") from error
    except InputError:
        with located(f"{file}, frame {count}"):
            raise
