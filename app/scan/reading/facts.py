"""What is known of each frame besides its geometry: its file, precision, state and label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from zlib import crc32

import numpy as np

from app.files.frame import Frame
from app.files.states import magnetic_order
from app.files.targets import Target
from app.geometry.graph import Array, lengths


@dataclass(frozen=True)
class FrameFacts:
    """A table with a row for each frame.

    Attributes:
        source: `[frames]`, the number of the frame's file, or of its structure in memory.
        tolerance: `[frames]`, in Å. A frame that is closer than this is the same structure.
        label: `[frames]`, the wanted label. It is NaN where it is missing, and 0 for a label that
            is on the atoms.
        state: `[frames, 4]`, as `SystemState.as_row` gives it.
        given_parts: `[frames, 4]`, which parts of the state the frame gives.
        file: `[frames]`, a hash of the name of the file that the frame first came from.
        is_magnetic: `[frames]`, whether it has a `states.magnetic_order`.
        moments: `[atoms of the magnetic frames, 3]`, that order.
        magnitudes: `[atoms]`, the lengths of a label that is on the atoms. It is empty otherwise.
    """

    source: Array
    tolerance: Array
    label: Array
    state: Array
    given_parts: Array
    file: Array
    is_magnetic: Array
    moments: Array
    magnitudes: Array

    @classmethod
    def of(
        cls, frames: Sequence[Frame], sources: list[int], target: Target, tolerance: float | None
    ) -> Self:
        """Collect the facts of some frames.

        Args:
            frames: As they were read.
            sources: The number of each one's file.
            target: The wanted label.
            tolerance: The user's, in Å, or None to take each frame's from its digits.
        """
        labels, magnitudes = _wanted_labels(frames, target)
        states = [frame.labels.state for frame in frames]
        orders = [magnetic_order(frame.labels.state, frame.graph) for frame in frames]
        moments = [order for order in orders if order is not None]
        return cls(
            source=np.array(sources),
            tolerance=np.array([tolerance or frame.tolerance for frame in frames], float),
            label=labels,
            state=np.array([state.as_row() for state in states], float),
            given_parts=np.array([state.given_parts() for state in states]),
            file=np.array([crc32(ascii(frame.file).encode()) for frame in frames]),
            is_magnetic=np.array([order is not None for order in orders]),
            moments=np.concatenate([np.empty((0, 3), int), *moments]),
            magnitudes=magnitudes,
        )


def _wanted_labels(frames: Sequence[Frame], target: Target) -> tuple[Array, Array]:
    """The columns `label` and `magnitudes`."""
    if not target.is_on_atoms:
        return np.array([target.number(frame) for frame in frames]), np.empty(0)
    labels = []
    magnitudes = [np.empty(0)]
    for frame in frames:
        vectors = target.vectors(frame)
        if vectors is None:
            labels.append(math.nan)
            magnitudes.append(np.full(len(frame.graph), np.nan))
        else:
            labels.append(0.0)
            magnitudes.append(lengths(vectors))
    return np.array(labels), np.concatenate(magnitudes)
