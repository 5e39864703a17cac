"""NumPy archives with a row for each frame, as MD17, rMD17, NequIP and PhysNet write them."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib import format as npy

from app.errors import InputError, NoPositions, one_line
from app.files.conversion import in_angstrom, in_the_users_unit
from app.files.frame import BYTES_AN_ATOM, Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_fields
from app.files.precision import tolerance_of_array
from app.files.signs import NPZ_POSITIONS
from app.files.source import MAX_UNPACKED_FILE, SourceFile
from app.files.units import KCAL_PER_MOLE, UNSTATED, Units, energy_unit, length_unit
from app.geometry.graph import Array, require_size

# The names that archives have for each of our keys.
NAMES = {
    "z": ("z", "Z", "nuclear_charges", "numbers", "atomic_numbers"),
    "pos": NPZ_POSITIONS,
    "energy": ("E", "energies"),
    "forces": ("F",),
    "charge": ("Q",),
    "spin": ("S",),
}
# Only MD17 and rMD17 have these arrays, and their energies are in kcal/mol.
OF_MD17 = {"md5", "old_indices"}
# These have no row for each atom, though a frame may have as many atoms as they have rows.
OF_THE_FRAME = ("cell", "pbc", "stress", "virial")
MAX_BYTES = 2_000_000_000


class ArrayHeader(NamedTuple):
    """What an archive says of an array before its numbers."""

    shape: tuple[int, ...]
    dtype: np.dtype


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each frame. All arrays with a row for each frame are its labels."""
    with source.on_disk(MAX_UNPACKED_FILE) as path:
        arrays = _load(path)
    unit = None
    if "r_unit" in arrays:
        unit = length_unit(_text(arrays.pop("r_unit")))
    units = _take_units_of_the_labels(arrays)
    if "lattice" in arrays:  # sGDML has the cell vectors in columns
        arrays["cell"] = np.swapaxes(np.atleast_2d(arrays.pop("lattice")), -1, -2)
    if arrays["pos"].ndim == 2:  # one frame
        arrays = {key: values[None] for key, values in arrays.items()}

    z = arrays.pop("z")
    pos = arrays.pop("pos")
    shared, by_frame = _shared_and_by_frame(arrays, frames=len(pos))
    frames, atoms, _ = pos.shape
    if z.shape not in ((frames, atoms), (atoms,)):
        raise InputError(
            f"the elements have shape {list(z.shape)}, for {list(pos.shape)} positions"
        )
    by_frame["z"] = np.broadcast_to(z, (frames, atoms))
    by_frame["pos"] = pos
    for number in range(frames):
        fields = shared | {key: values[number] for key, values in by_frame.items()}
        yield Unparsed(_frame, (fields, unit, units, source.hints), BYTES_AN_ATOM * atoms)


def _take_units_of_the_labels(arrays: dict[str, Array]) -> Units:
    if "e_unit" in arrays:
        return Units(energy=energy_unit(_text(arrays.pop("e_unit"))))
    if OF_MD17 & arrays.keys():
        return Units(energy=KCAL_PER_MOLE, is_custom=True)
    return UNSTATED


def _text(array: Array) -> str:
    return "".join(array.astype(str).flat)


def _shared_and_by_frame(
    arrays: dict[str, Array], frames: int
) -> tuple[dict[str, Array], dict[str, Array]]:
    """A cell that holds for all frames, and the arrays with a row for each. Others are dropped."""
    shared = {}
    by_frame = {}
    for key, values in arrays.items():
        if (key == "cell" and values.ndim <= 2) or (key == "pbc" and values.ndim <= 1):
            shared[key] = values
        elif values.shape[:1] == (frames,):
            by_frame[key] = values
        elif key in ("cell", "energy", "forces"):
            raise InputError(f"there are {frames} frames, and {key} has {list(values.shape)}")
    return shared, by_frame


def _frame(
    fields: dict[str, Array], stated_unit: float | None, units: Units, hints: Hints
) -> Frame:
    is_atom = fields["z"] != 0  # frames of several sizes are padded with zeros
    unpadded = {}
    for key, value in fields.items():
        if key not in OF_THE_FRAME and np.shape(value)[:1] == is_atom.shape:
            value = value[is_atom]
        unpadded[key] = value
    tolerance = tolerance_of_array(unpadded["pos"])
    frame = replace(from_fields(unpadded), tolerance=tolerance, units=units)
    if stated_unit is None:
        return in_the_users_unit(frame, hints.units)
    return in_angstrom(frame, stated_unit)


def _load(path: Path) -> dict[str, Array]:
    """The arrays under our keys. Sizes are checked first, and pickled arrays are never read."""
    try:
        headers = _headers(path)
        names = _names_by_key(headers)
        _require_frames(names, headers)
        with np.load(path, allow_pickle=False) as archive:
            return {key: archive[name] for key, name in names.items()}
    except InputError:
        raise
    except (zipfile.BadZipFile, ValueError) as error:
        raise InputError(f"it is not a whole .npz file ({one_line(error)})") from error


def _headers(path: Path) -> dict[str, ArrayHeader]:
    headers = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if not member.endswith(".npy"):
                continue
            with archive.open(member) as file:
                if npy.read_magic(file) == (1, 0):
                    shape, _, dtype = npy.read_array_header_1_0(file)
                else:
                    shape, _, dtype = npy.read_array_header_2_0(file)
            headers[member.removesuffix(".npy")] = ArrayHeader(shape, dtype)
    return headers


def _names_by_key(headers: dict[str, ArrayHeader]) -> dict[str, str]:
    """The archive's name for each array that is not pickled, by our key for it."""
    names = {name: name for name, header in headers.items() if not header.dtype.hasobject}
    for key, usual_names in NAMES.items():
        present = [name for name in usual_names if name in headers]
        if not present:
            continue
        name = present[0]
        if name not in names:
            raise InputError(f"{name} is pickled, which could run code; save plain arrays")
        del names[name]
        names[key] = name
    return names


def _require_frames(names: dict[str, str], headers: dict[str, ArrayHeader]) -> None:
    lack = f"it needs z and R, as MD17 has them, and has {', '.join(headers)}"
    if "pos" not in names:
        raise NoPositions(lack)
    if "z" not in names:
        raise InputError(lack)
    shape = headers[names["pos"]].shape
    is_joined = len(shape) == 2 and "N" in headers  # all frames' atoms, one after another
    if len(shape) not in (2, 3) or shape[-1] != 3 or is_joined:
        raise InputError(f"{names['pos']} needs shape [frames, atoms, 3], not {list(shape)}")
    require_size(shape[-2])
    size = sum(prod(header.shape) * header.dtype.itemsize for header in headers.values())
    if size > MAX_BYTES:
        raise InputError(f"it unpacks to more than {MAX_BYTES // 10**9} GB, which is the limit")
