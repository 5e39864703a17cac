"""What the checks look at, and what they yield."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.files.states import numbered_states
from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, shared_classes
from app.scan.faults.peers import LEAST_FRAMES
from app.scan.reading.dataset import DataSet


class Fault(NamedTuple):
    frame: int | np.integer
    reason: str
    size: float = 0.0  # which orders those of one check


@dataclass(frozen=True)
class Evidence:
    data: DataSet

    @cached_property
    def groups(self) -> list[Array]:
        data = self.data
        kind = combine(data.invariants.formula, data.frames.dims, numbered_states(data.facts.state))
        return [some for some in shared_classes(kind) if len(some) >= LEAST_FRAMES]

    @cached_property
    def shape(self) -> Array:
        extent = np.log(0.1 + self.data.readings.extent)
        return np.column_stack([self.data.contacts.crowding, extent])

    @cached_property
    def shape_and_forces(self) -> Array:
        return np.column_stack([self.shape, np.log(0.01 + self.data.readings.rms_force)])

    @cached_property
    def usual_factors(self) -> list[float]:
        factors = self.data.readings.misfit[:, 1:]
        factors = factors[np.isfinite(factors[:, 0])]
        found = []
        for column in factors.T:
            values, counts = np.unique(column[column != 1], return_counts=True)
            found.append(float(values[counts.argmax()]) if 2 * counts.sum() > len(column) else 1.0)
        return found
