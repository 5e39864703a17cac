"""DeePMD's folders: `type.raw`, and a row for each frame in `set.*/*.npy` or in `*.raw`.

They are plain NumPy files. dpdata would drop the arrays that it does not know, which a cleaned copy
must keep, and put the frames of a mixed system in another order.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from app.errors import InputError, one_line
from app.files.formats.elements import named_types
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_fields
from app.files.precision import decimals_in, tolerance_for
from app.files.source import Source
from app.geometry.graph import Array
from app.stored import replacing_folder

OF_THE_SYSTEM = {"type.raw", "type_map.raw", "nopbc"}
Record = tuple[Path, Path, int]  # a system, one of its sets, and a row


def read(source: Source) -> Iterator[Unparsed]:
    types, names = _loaded(source.path / "type.raw").ravel(), source.path / "type_map.raw"
    hints = Hints(elements="".join(Source(names).lines()).split()) if names.exists() else None
    is_periodic = not (source.path / "nopbc").exists()
    for folder in _sets(source.path):
        arrays = {file.stem: values for file, values in _arrays(folder).items()}
        if is_periodic and "box" not in arrays:
            raise InputError(f"{folder} has no box, and the system no file named nopbc")
        for row in range(len(arrays["coord"])):
            fields = {name: np.array(values[row]) for name, values in arrays.items()}
            arguments = fields, types, hints or source.hints, is_periodic, hints is None
            yield Unparsed(_frame, arguments, 100 * len(types))


def records(source: Source) -> Iterator[Record]:
    for folder in _sets(source.path):
        rows = len(next(iter(_arrays(folder).values())))
        yield from ((source.path.resolve(), folder.resolve(), row) for row in range(rows))


def write(path: Path, kept: Iterable[Record]) -> None:
    """The same tree of folders, with fewer rows."""
    kept = list(kept)
    root = Path(os.path.commonpath([system for system, _, _ in kept] or [path]))
    with replacing_folder(path) as draft:
        for (system, folder), some in groupby(kept, lambda record: record[:2]):
            rows, target = [row for _, _, row in some], draft / folder.relative_to(root)
            target.mkdir(parents=True, exist_ok=True)
            for file in (system / name for name in OF_THE_SYSTEM if (system / name).exists()):
                shutil.copyfile(file, draft / file.relative_to(root))
            for file, values in _arrays(folder).items():
                if file.suffix == ".npy":
                    np.save(target / file.name, values[rows])
                else:
                    np.savetxt(target / file.name, values[rows], "%s")


def _sets(system: Path) -> list[Path]:
    """DeePMD itself trains on the `npy` files, where a system has both kinds."""
    return sorted(filter(Path.is_dir, system.glob("set.*"))) or [system]


def _arrays(folder: Path) -> dict[Path, Array]:
    files = sorted(folder.glob("[!.]*.npy" if folder.match("set.*") else "[!.]*.raw"))
    arrays = {file: _loaded(file) for file in files if file.name not in OF_THE_SYSTEM}
    rows = {file.stem: len(values) for file, values in arrays.items()}
    if "coord" not in rows:
        raise InputError(f"{folder} has neither coord.npy nor coord.raw")
    for name in (name for name in rows if rows[name] != rows["coord"]):
        raise InputError(f"{folder} has {rows['coord']} rows of coord, and {rows[name]} of {name}")
    return arrays


def _loaded(file: Path) -> Array:
    try:
        if file.suffix == ".npy":
            return np.atleast_1d(np.load(file, mmap_mode="r", allow_pickle=False))
        values = np.loadtxt(file, ndmin=2, encoding="utf-8-sig")
    except ValueError as error:
        raise InputError(f"{file} is no table of numbers ({one_line(error)})") from error
    return values.reshape(-1, 1) if file.stem == "energy" else values


def _frame(
    row: dict[str, Array], types: Array, hints: Hints, is_periodic: bool, is_hinted: bool
) -> Frame:
    row = dict(row)
    types = row.pop("real_atom_types", types).astype(int)
    is_real = types >= 0  # a mixed system pads its frames
    sizes = {"coord": 3 * len(types), "force": 3 * len(types), "box": 9, "virial": 9, "energy": 1}
    for name in (name for name in sizes if name in row and row[name].size != sizes[name]):
        raise InputError(f"its {name} has {row[name].size} numbers, and should have {sizes[name]}")
    pos, cell = row.pop("coord").reshape(-1, 3)[is_real], row.pop("box", None)
    fields = {"z": named_types(types[is_real], hints, first=0), "pos": pos}
    frame = from_fields(fields | ({"cell": cell} if is_periodic else {}))
    arrays = {
        "forces" if name == "force" else name: row.pop(name).reshape(len(types), -1)[is_real]
        for name in list(row)
        if name.startswith(("force", "atom", "aparam", "spin"))
    }
    properties = {
        name: values.item()
        if values.size == 1
        else values.reshape((3, 3) if name == "virial" else -1)
        for name, values in row.items()
    }
    decimals = decimals_in(pos.astype(float))
    return replace(
        frame,
        tolerance=tolerance_for(decimals if decimals >= 3 else 8),
        properties=properties,
        arrays={name: values.astype(float) for name, values in arrays.items()},
        hints=["elements"] * is_hinted,
    )
