"""A file as its reader sees it: decompressed as it is read, and never more than a frame at once."""

import bz2
import gzip
import io
import lzma
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from app.errors import InputError
from app.files.hints import NO_HINTS, Hints
from app.stored import replacing

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError)  # what reading a file may raise
PEEK = 50_000  # bytes at the start of a file, by which its format is recognised
BLOCK = 2**20  # bytes that are searched or copied at once
BUFFER = 2**16  # bytes that are unpacked at once
MAX_UNPACKED = 64_000_000  # bytes of one frame; 200,000 atoms take about 20 million
MAX_UNPACKED_FILE = 256_000_000  # bytes, where a library reads the whole file


@dataclass
class SourceFile:
    """A file that may be compressed.

    Attributes:
        path: The file, or the folder of a format that is one.
        hints: What the user says about it.
        unpacked: The bytes unpacked since the last frame. Whoever takes a frame sets this to 0, so
            that a set of any length can be read, and no single frame fills the memory.
    """

    path: Path
    hints: Hints = NO_HINTS
    unpacked: int = 0

    @property
    def is_compressed(self) -> bool:
        return self.path.suffix.lower() in OPENERS

    @property
    def plain_name(self) -> str:
        """Its name without the ending of a compression: `a.xyz` for `a.xyz.gz`."""
        if self.is_compressed:
            return self.path.stem
        return self.path.name

    @property
    def ending(self) -> str:
        """The ending of its plain name in lower case: `xyz` for `a.XYZ.gz`."""
        return Path(self.plain_name).suffix[1:].lower()

    def binary(self, limit: int = MAX_UNPACKED) -> IO[bytes]:
        """Open its unpacked bytes. Reading fails once `unpacked` exceeds `limit` bytes."""
        if not self.is_compressed:
            return self.path.open("rb")
        opener = OPENERS[self.path.suffix.lower()]
        return io.BufferedReader(_MeteredStream(opener(self.path), self, limit), BUFFER)

    @cached_property
    def head(self) -> bytes:
        """Its first `PEEK` bytes."""
        with self.binary() as file:
            return file.read(PEEK)

    def contains(self, word: bytes) -> bool:
        """Whether these bytes occur anywhere in it."""
        if word in self.head:
            return True
        with SourceFile(self.path).binary() as file:
            overlap = b""  # the word may straddle two blocks
            while True:
                block = file.read(BLOCK)
                if not block:
                    return False
                if word in overlap + block:
                    return True
                overlap = block[-len(word) :]

    def lines(self, limit: int = MAX_UNPACKED) -> Iterator[str]:
        """Yield its lines, under the `limit` that `binary` has.

        Bytes that are no UTF-8 pass through, so that a copy of the text still has them.
        """
        with io.TextIOWrapper(self.binary(limit), "utf-8-sig", errors="surrogateescape") as text:
            yield from text

    @contextmanager
    def on_disk(self, limit: int) -> Iterator[Path]:
        """Yield the path of the unpacked file, for readers that seek or that take only a path.

        Args:
            limit: The most bytes that it may unpack to.
        """
        if not self.is_compressed:
            yield self.path
            return
        with TemporaryDirectory() as folder, self.binary(limit) as stream:
            copy = Path(folder, self.plain_name)
            with copy.open("wb") as file:
                shutil.copyfileobj(stream, file, BLOCK)
            yield copy


def write_records(path: Path, records: Iterable[str]) -> None:
    """Write texts one after another, whole or not at all, and compressed if the name says so."""
    opener = OPENERS.get(path.suffix.lower())
    with replacing(path) as file, ExitStack() as stack:
        stream = file
        if opener is not None:
            stream = stack.enter_context(opener(file, "wb"))
        for text in records:
            stream.write(text.encode(errors="surrogateescape"))


class _MeteredStream(io.RawIOBase):
    """Counts the bytes of a decompressor in `source.unpacked`, and stops at a limit."""

    def __init__(self, stream: Any, source: SourceFile, limit: int) -> None:
        self.stream = stream
        self.source = source
        self.limit = limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.source.unpacked > self.limit:
            raise InputError(
                f"it unpacks to more than {self.limit // 10**6} MB at once, which is the limit "
                "for a compressed file; unpack it first"
            )
        size = self.stream.readinto(buffer)
        self.source.unpacked += size
        return size

    def close(self) -> None:
        self.stream.close()
        super().close()
