"""What a checkpoint keeps of a fit's frames: which were left out, and which were held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

import numpy as np
import torch

from app.files.frame import Frame
from app.geometry.graph import Array
from app.scan.labels.result import BadFrame
from app.stored import Json, loaded, plain_data

KEY = "EnergyDataModule"  # under which Lightning saves it
RESOLUTION = 0.01  # Å; a copy of a frame with fewer decimals nearly always has the same mark


@dataclass(frozen=True)
class Record:
    """A part is `training`, `validation` or `test`. Checkpoints of format 4 know no parts.

    Attributes:
        left_out: The bad frames that are in no part.
        numbers: By part, its frames in this fit's files.
        marks: By part, the `marks_of` its frames, by which another file's can be recognised. Those
            of training include the frames of any fit that this one went on from.
    """

    left_out: list[BadFrame]
    numbers: dict[str, Array]
    marks: dict[str, Array]

    @classmethod
    def of(cls, checkpoint: Json) -> Self:
        stored = {"left_out": [], "numbers": {}, "marks": {}} | checkpoint.get(KEY, {})
        return cls(
            loaded(list[BadFrame], stored, "left_out", "The checkpoint"),
            {part: numbers.numpy() for part, numbers in stored["numbers"].items()},
            {part: marks.numpy() for part, marks in stored["marks"].items()},
        )

    def as_stored(self) -> Json:
        return {
            "left_out": plain_data(self.left_out),
            "numbers": {part: torch.tensor(numbers) for part, numbers in self.numbers.items()},
            "marks": {part: torch.tensor(marks) for part, marks in self.marks.items()},
        }


def marks_of(frames: Sequence[Frame]) -> Array:
    """`[frames]`: a hash of each frame's elements, positions and cell."""
    marks = np.empty(len(frames), np.int64)
    for number, frame in enumerate(frames):
        graph = frame.graph
        # The offset keeps round coordinates, such as 0.125, away from the border of two steps.
        steps = np.floor(np.vstack([graph.pos, graph.lattice]) / RESOLUTION + 0.3183)
        content = np.append(graph.z, steps).astype("<i8").tobytes()
        marks[number] = int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)
    return marks
