"""NumPy archives with a row for each frame, as MD17, rMD17, NequIP and PhysNet write them."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from app.errors import InputError, NoPositions, one_line
from app.files.conversion import in_angstrom, in_the_users_unit
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_fields
from app.files.precision import decimals_in, tolerance_for
from app.files.signs import NPZ_POSITIONS
from app.files.source import MAX_UNPACKED_FILE, Source
from app.files.units import KCAL_PER_MOLE, UNSTATED, Units, energy_unit, length_unit
from app.geometry.graph import Array, require_size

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
MAX_BYTES = 2_000_000_000


def read(source: Source) -> Iterator[Unparsed]:
    with source.on_disk(MAX_UNPACKED_FILE) as path:
        arrays = _load(path)
    unit = length_unit(_text(arrays.pop("r_unit"))) if "r_unit" in arrays else 0
    units = _units_of_the_labels(arrays)
    z, pos = arrays.pop("z"), arrays.pop("pos")
    if "lattice" in arrays:  # sGDML has the cell vectors in columns
        arrays["cell"] = np.swapaxes(np.atleast_2d(arrays.pop("lattice")), -1, -2)
    if pos.ndim == 2:  # one frame
        z, pos, arrays = z[None], pos[None], {key: value[None] for key, value in arrays.items()}
    shared = {
        key: arrays.pop(key) for key, dims in (("cell", 2), ("pbc", 1)) if _has(arrays, key, dims)
    }
    by_frame = {key: value for key, value in arrays.items() if value.shape[:1] == pos.shape[:1]}
    if key := min(arrays.keys() & {"energy", "forces", "cell"} - by_frame.keys(), default=None):
        raise InputError(f"there are {len(pos)} frames, and {key} has {list(arrays[key].shape)}")
    if z.shape not in (pos.shape[:2], pos.shape[1:2]):
        raise InputError(
            f"the elements have shape {list(z.shape)}, for {list(pos.shape)} positions"
        )
    for index, types in enumerate(np.broadcast_to(z, pos.shape[:2])):
        fields = shared | {key: value[index] for key, value in by_frame.items()}
        fields |= {"z": types, "pos": pos[index]}
        yield Unparsed(_frame, (fields, unit, units, source.hints), 100 * len(types))


def _units_of_the_labels(arrays: dict[str, Array]) -> Units:
    if "e_unit" in arrays:
        return Units(energy=energy_unit(_text(arrays.pop("e_unit"))))
    if OF_MD17 & arrays.keys():
        return Units(energy=KCAL_PER_MOLE, is_custom=True)
    return UNSTATED


def _text(array: Array) -> str:
    return "".join(array.astype(str).flat)


def _frame(fields: dict[str, Array], stated_unit: float, units: Units, hints: Hints) -> Frame:
    real = fields["z"] != 0  # frames of several sizes are padded with zeros
    fields = {k: v[real] if _is_per_atom(k, v, real) else v for k, v in fields.items()}
    decimals = decimals_in(fields["pos"].astype(float))
    tolerance = tolerance_for(decimals if decimals >= 3 else 8)
    frame = replace(from_fields(fields), tolerance=tolerance, units=units)
    return in_angstrom(frame, stated_unit) if stated_unit else in_the_users_unit(frame, hints.units)


def _is_per_atom(key: str, value: Array, real: Array) -> bool:
    return key not in ("cell", "pbc", "stress", "virial") and np.shape(value)[:1] == real.shape


def _has(arrays: dict[str, Array], key: str, dims: int) -> bool:
    return key in arrays and arrays[key].ndim <= dims


def _load(path: Path) -> dict[str, Array]:
    """Sizes are checked before anything is unpacked. Pickled arrays are never read."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            headers = {name.removesuffix(".npy"): _header(archive, name) for name in members}
        keys = {key: key for key, (_, dtype) in headers.items() if not dtype.hasobject}
        for ours, theirs in NAMES.items():
            if name := next((name for name in theirs if name in headers), None):
                if keys.pop(name, None) is None:
                    raise InputError(f"{name} is pickled, which could run code; save plain arrays")
                keys[ours] = name
        if not {"z", "pos"} <= keys.keys():
            fault = InputError if "pos" in keys else NoPositions
            raise fault(f"it needs z and R, as MD17 has them, and has {', '.join(headers)}")
        shape = headers[keys["pos"]][0]
        if len(shape) not in (2, 3) or shape[-1] != 3 or (len(shape) == 2 and "N" in headers):
            raise InputError(f"{keys['pos']} needs shape [frames, atoms, 3], not {list(shape)}")
        require_size(shape[-2])
        if sum(prod(size) * dtype.itemsize for size, dtype in headers.values()) > MAX_BYTES:
            raise InputError(f"it unpacks to more than {MAX_BYTES // 10**9} GB, which is the limit")
        with np.load(path, allow_pickle=False) as archive:
            return {ours: archive[name] for ours, name in keys.items()}
    except InputError:
        raise
    except (zipfile.BadZipFile, ValueError) as error:
        raise InputError(f"it is not a whole .npz file ({one_line(error)})") from error


def _header(archive: zipfile.ZipFile, name: str) -> tuple[tuple[int, ...], np.dtype]:
    with archive.open(name) as file:
        is_short = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(
            file
        )
    return shape, dtype
