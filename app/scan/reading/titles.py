"""The titles of many frames, in one long array."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.files.frame import Frame
from app.files.titles import title_of
from app.geometry.graph import Array, starts


@dataclass(frozen=True)
class Titles:
    """The title of each frame, which `titles[frame]` gives as a string.

    Attributes:
        text: The bytes of all titles in UTF-8, one title after another.
        size: `[frames]`, the number of bytes of each.
    """

    text: Array
    size: Array

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> Self:
        encoded = [title_of(frame).encode(errors="replace") for frame in frames]
        size = np.array([len(title) for title in encoded], np.int16)
        text = np.frombuffer(b"".join(encoded), np.uint8)
        return cls(text, size)

    @cached_property
    def start(self) -> Array:
        return starts(self.size.astype(int))

    def __getitem__(self, frame: int) -> str:
        start = self.start[frame]
        end = start + self.size[frame]
        return self.text[start:end].tobytes().decode()
