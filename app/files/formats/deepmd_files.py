"""The files of a DeePMD system: `type.raw`, and a row for each frame in `set.*/*.npy` or `*.raw`.

They are plain NumPy files. dpdata would drop the arrays that it does not know, which a cleaned copy
must keep, and put the frames of a mixed system in another order.
"""

from pathlib import Path

import numpy as np

from app.errors import InputError, one_line
from app.geometry.graph import Array

# These have no row for each frame, however many rows they have.
OF_THE_SYSTEM = {"type", "type_map", "formal_charges", "bonds"}
# The numbers that a frame must have in these arrays, and that each of its atoms must have in those.
OF_A_FRAME = {"box": 9, "virial": 9, "energy": 1}
OF_EACH_ATOM = {"coord": 3, "force": 3, "real_atom_types": 1}
PER_ATOM = ("force", "atom", "aparam", "spin")  # how the names of arrays with a row an atom begin
KNOWN = (*OF_A_FRAME, *OF_EACH_ATOM, *PER_ATOM, "fparam")


def set_folders(system: Path) -> list[Path]:
    """The folders that hold a system's frames: its `set.*`, or else the system's own.

    DeePMD itself trains on the `npy` files, where a system has both kinds.
    """
    folders = [path for path in system.glob("set.*") if path.is_dir()]
    return sorted(folders) or [system]


def coordinates(folder: Path, system: Path) -> Array:
    """The positions in one of a system's `set_folders`, `[frames, 3 × atoms]` in Å."""
    file = folder / f"coord{_ending(folder, system)}"
    if not file.exists():
        raise InputError(f"{folder} has neither coord.npy nor coord.raw")
    values = loaded(file)
    width = 3 * loaded(system / "type.raw").size
    has_whole_frames = width > 0 and values.size % width == 0
    if not has_whole_frames or (values.ndim > 1 and values[:1].size % width):
        raise InputError(f"{file} should have {width} numbers a frame, by its type.raw")
    return values.reshape(-1, width)


def arrays_with_rows(folder: Path, system: Path) -> dict[Path, Array]:
    """By file, the arrays `[frames, …]` in one of a system's `set_folders`.

    DeePMD takes the arrays that it knows in any shape, such as flat.
    """
    positions = coordinates(folder, system)
    frames = len(positions)
    arrays = {}
    for file in sorted(folder.glob(f"[!.]*{_ending(folder, system)}")):
        if file.stem in OF_THE_SYSTEM:
            continue
        is_known = file.stem.startswith(KNOWN)
        try:
            values = positions if file.stem == "coord" else loaded(file)
        except InputError:
            if is_known:
                raise
            continue  # such as notes, which a copy has as they are
        is_flat = values.ndim == 1 or 1 in values.shape
        if len(values) == frames:
            arrays[file] = values
        elif is_known and is_flat and frames > 0 and values.size % frames == 0:
            arrays[file] = values.reshape(frames, -1)
        elif is_known:
            raise InputError(
                f"{folder} has {frames} rows of coord, and {len(values)} of {file.stem}"
            )
    return arrays


def loaded(file: Path) -> Array:
    """The numbers in a `.npy` or a `.raw` file. The former stay on disk until they are used."""
    try:
        if file.suffix == ".npy":
            values = np.atleast_1d(np.load(file, mmap_mode="r", allow_pickle=False))
        else:
            values = np.loadtxt(file, ndmin=2, encoding="utf-8-sig")
    except ValueError as error:
        raise InputError(f"{file} is no table of numbers ({one_line(error)})") from error
    if values.dtype.kind not in "biuf" and file.stem.startswith(KNOWN):
        raise InputError(f"{file} is no table of numbers")
    return values


def _ending(folder: Path, system: Path) -> str:
    if folder == system:
        return ".raw"
    return ".npy"
