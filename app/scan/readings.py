"""The few numbers that the survey keeps of each frame's energy, forces and stress."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Self

import numpy as np

from app.errors import InputError
from app.files import labels
from app.files.frame import Frame
from app.geometry.graph import Array, lengths
from app.scan.frames import Frames
from app.scan.work import misfits

PER_ATOM = re.compile(r"per.?atom|/atom", re.IGNORECASE)
SCF = re.compile(
    r"(scf|electronic\w*|dft)_?converged|converged_?(scf|electronic\w*)", re.IGNORECASE
)
LABELS = ("energy", "forces", "stress")


class Has(IntEnum):
    NOTHING = 0
    VALUE = 1
    NAN = 2


@dataclass(frozen=True)
class Readings:
    """NaN stands for what a frame does not have."""

    has: Array  # [frames, LABELS]
    is_unconverged: Array
    energy: Array  # of the whole frame
    largest_force: Array
    rms_force: Array
    net_force: Array  # 0 if some atoms are held
    net_torque: Array  # of a molecule, over its radius
    stress: Array  # [frames, 2]: the mean of the diagonal, and the norm
    extent: Array  # the cube root of a crystal's volume an atom, or else the radius of gyration
    misfit: Array  # [frames, LABELS], as `misfits` gives it

    @classmethod
    def of(cls, read: Sequence[Frame], frames: Frames, name: str | None, states: Array) -> Self:
        """`name` is that of the energy."""
        has, size = np.zeros((len(read), len(LABELS)), np.int8), frames.size
        energy, stress = np.full(len(read), np.nan), np.full((len(read), 3, 3), np.nan)
        forces = np.full(frames.pos.shape, np.nan)
        for row, frame in enumerate(read):
            if name and labels.find(frame.properties, name):
                has[row, 0], energy[row] = Has.VALUE, labels.number(frame, name)
            if key := labels.forces_key(frame):
                has[row, 1] = _fill(forces[frames.start[row] :][: size[row]], frame, key)
            if frames.dims[row] == 3 and (key := labels.stress_key(frame)):
                tensor = labels.stress(frame, key)
                is_nan = tensor is None and "nan" in str(frame.properties[key]).lower()
                has[row, 2] = Has.NAN if is_nan else tensor is not None
                stress[row] = math.nan if tensor is None else tensor
        has[(has[:, 0] == Has.VALUE) & np.isnan(energy), 0] = Has.NAN
        energy *= size if PER_ATOM.search(name or "") else 1

        def summed(values: Array) -> Array:
            return np.add.reduceat(values, frames.start)

        centred = frames.pos - np.repeat(summed(frames.pos) / size[:, None], size, axis=0)
        radius, sizes = np.sqrt(summed(lengths(centred) ** 2) / size), lengths(forces)
        is_free = (summed(sizes == 0) == 0) & ["move_mask" not in one.arrays for one in read]
        torque = lengths(summed(np.cross(centred, forces))) / np.maximum(radius, 0.1)
        volume = np.abs(np.linalg.det(frames.lattice))
        return cls(
            has=has,
            is_unconverged=np.array(list(map(_is_unconverged, read))),
            energy=energy,
            largest_force=np.maximum.reduceat(sizes, frames.start).astype(np.float32),
            rms_force=np.sqrt(summed(sizes**2) / size, dtype=np.float32),
            net_force=(is_free * lengths(summed(forces))).astype(np.float32),
            net_torque=(is_free * (frames.dims == 0) * torque).astype(np.float32),
            stress=np.column_stack(
                [np.trace(stress, axis1=1, axis2=2) / 3, lengths(stress.reshape(-1, 9))]
            ).astype(np.float32),
            extent=np.where(frames.dims == 3, np.cbrt(volume / size), radius).astype(np.float32),
            misfit=misfits(frames, states, energy, forces, stress * volume[:, None, None]),
        )


def _fill(forces: Array, frame: Frame, key: str) -> Has:
    with suppress(InputError):  # as when Fortran prints stars
        values = np.asarray(frame.arrays[key])
        if values.shape != forces.shape or values.dtype.kind not in "iuf":
            return Has.NOTHING
        if np.isfinite(values).all():
            forces[:] = values
            return Has.VALUE
    return Has.NAN


def _is_unconverged(frame: Frame) -> bool:
    keys = _about_the_scf(tuple(frame.properties))
    return any(str(frame.properties[key]).lower() in ("false", "f", "0", "no") for key in keys)


@lru_cache(maxsize=256)
def _about_the_scf(keys: tuple[str, ...]) -> list[str]:
    """A bare `converged` is about the SCF too, unless the frame is a step of a relaxation."""
    is_step = any(re.search("step|relax|opt", str(key).lower()) for key in keys)
    bare = () if is_step else ("converged",)
    return [key for key in keys if SCF.fullmatch(str(key)) or str(key).lower() in bare]
