"""A file as its reader sees it: decompressed as it is read, and never more than a frame at once."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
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
PEEK = 50_000  # bytes
MAX_UNPACKED = 64_000_000  # bytes of one frame; 200,000 atoms take about 20 million
MAX_UNPACKED_FILE = 256_000_000  # where a library reads the whole file


@dataclass
class Source:
    path: Path
    hints: Hints = NO_HINTS
    unpacked: int = 0  # bytes since the last frame

    @property
    def is_compressed(self) -> bool:
        return self.path.suffix.lower() in OPENERS

    @property
    def plain_name(self) -> str:
        return self.path.stem if self.is_compressed else self.path.name

    @property
    def ending(self) -> str:
        """In lower case, and without that of a compression."""
        return Path(self.plain_name).suffix[1:].lower()

    def binary(self, limit: int = MAX_UNPACKED) -> IO[bytes]:
        if not self.is_compressed:
            return self.path.open("rb")
        stream = OPENERS[self.path.suffix.lower()](self.path)
        return io.BufferedReader(_Metered(stream, self, limit), 1 << 16)

    @cached_property
    def head(self) -> bytes:
        with self.binary() as file:
            return file.read(PEEK)

    def contains(self, word: bytes) -> bool:
        if word in self.head:
            return True
        with Source(self.path).binary() as file:
            overlap = b""
            for block in iter(lambda: file.read(1 << 20), b""):
                if word in overlap + block:
                    return True
                overlap = block[-len(word) :]
        return False

    def lines(self) -> Iterator[str]:
        """Bytes that are no UTF-8 pass through, so that a copy of the text still has them."""
        with io.TextIOWrapper(self.binary(), "utf-8-sig", errors="surrogateescape") as text:
            yield from text

    @contextmanager
    def on_disk(self, limit: int) -> Iterator[Path]:
        """For readers that seek, or that take only a path."""
        if not self.is_compressed:
            yield self.path
            return
        with TemporaryDirectory() as folder, self.binary(limit) as stream:
            with (copy := Path(folder, self.plain_name)).open("wb") as file:
                while block := stream.read(1 << 20):
                    file.write(block)
            yield copy


def write_records(path: Path, records: Iterable[str]) -> None:
    """The reverse of `Source.lines`, compressed if the name says so."""
    packer = OPENERS.get(path.suffix.lower())
    with replacing(path) as file, packer(file, "wb") if packer else nullcontext(file) as stream:
        for text in records:
            stream.write(text.encode(errors="surrogateescape"))


class _Metered(io.RawIOBase):
    def __init__(self, stream: Any, source: Source, limit: int) -> None:
        self.stream, self.source, self.limit = stream, source, limit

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
