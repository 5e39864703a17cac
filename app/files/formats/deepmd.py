"""DeePMD's folders: `type.raw`, and a row for each frame in `set.*/*.npy` or in `*.raw`.

They are plain NumPy files. dpdata would drop the arrays that it does not know, which a cleaned copy
must keep, and put the frames of a mixed system in another order.
"""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.errors import InputError, one_line
from app.files.formats.elements import ASK_FOR_ELEMENTS, atomic_number, named_types
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_fields
from app.files.precision import decimals_in, tolerance_for
from app.files.source import Source
from app.geometry.graph import Array
from app.stored import Json, replacing_folder

# These have no row for each frame, however many rows they have.
OF_THE_SYSTEM = {"type", "type_map", "formal_charges", "bonds"}
# The numbers that a frame must have in these arrays, and that each of its atoms must have in those.
OF_A_FRAME = {"box": 9, "virial": 9, "energy": 1}
OF_EACH_ATOM = {"coord": 3, "force": 3, "real_atom_types": 1}
# These may be given for only some types of atom. By the end of the name, the numbers of an atom.
OF_SOME_ATOMS = {"dipole": 3, "polarizability": 9, "spin": 3, "force_mag": 3}
PER_ATOM = ("force", "atom", "aparam", "spin")  # how the names of arrays with a row an atom begin
KNOWN = (*OF_A_FRAME, *OF_EACH_ATOM, *PER_ATOM, "fparam")


@dataclass(frozen=True)
class System:
    """What its frames share."""

    types: Array  # [atoms], counted from 0
    names: list[str]  # of the types, if it has a `type_map.raw`
    is_periodic: bool
    formal_charges: Array | None  # [atoms]


class Record(NamedTuple):
    system: Path
    folder: Path  # of its set
    row: int


def read(source: Source) -> Iterator[Unparsed]:
    system = _system(source.path)
    for folder in _sets(source.path):
        arrays = {file.stem: values for file, values in _arrays(folder, source.path).items()}
        if system.is_periodic and "box" not in arrays:
            raise InputError(f"{folder} has no box, and the system no file named nopbc")
        for row in range(len(arrays["coord"])):
            fields = {name: np.array(values[row]) for name, values in arrays.items()}
            yield Unparsed(_frame, (fields, system, source.hints), 100 * len(system.types))


def records(source: Source) -> Iterator[Record]:
    system = source.path.resolve()
    for folder in _sets(system):
        rows = len(_coordinates(folder, system))
        yield from (Record(system, folder, row) for row in range(rows))


def write(path: Path, kept: Iterable[Record], root: Path) -> None:
    """The same tree of folders, with fewer rows.

    Args:
        root: The folder in or below which all systems of the input lie.
    """
    with replacing_folder(path) as draft:
        for system, of_the_system in groupby(kept, lambda record: record.system):
            rows: dict[Path, list[int]] = {folder: [] for folder in _sets(system)}
            for record in of_the_system:
                rows[record.folder].append(record.row)
            _write_system(draft / system.relative_to(root), system, rows, draft)


def _write_system(target: Path, system: Path, rows: dict[Path, list[int]], draft: Path) -> None:
    """Every file that has no row for each frame is copied as it is."""
    thinned: dict[Path, tuple[Array, list[int]]] = {}  # by file: its array, and the rows that stay
    for folder, kept in rows.items():
        thinned |= {file: (values, kept) for file, values in _arrays(folder, system).items()}
    if system not in rows and _raw_files_match_the_sets(system):
        kept = _rows_through_all_sets(system, rows)
        in_sets = {file.stem for file in thinned}
        for file, values in _arrays(system, system).items():
            if file.stem in in_sets or file.stem in (*OF_A_FRAME, *OF_EACH_ATOM):
                thinned[file] = (values, kept)
    emptied = [folder for folder, kept in rows.items() if not kept]
    left_out = {*thinned, *emptied, draft.parent.resolve()}  # the copy may lie inside the system

    _copy_tree(system, target, left_out)
    for file, (values, kept) in thinned.items():
        copy = target / file.relative_to(system)
        if kept and file.suffix == ".npy":
            np.save(copy, values[kept])
        elif kept:
            np.savetxt(copy, values[kept], "%s")


def _copy_tree(folder: Path, target: Path, left_out: set[Path]) -> None:
    """Unlike `shutil.copytree`, it leaves the copy of a read-only folder writable."""
    target.mkdir(parents=True, exist_ok=True)
    for path in set(folder.iterdir()) - left_out:
        if path.is_file():
            shutil.copyfile(path, target / path.name)
        elif path.is_dir() and (not path.is_symlink() or path.match("set.*")):
            _copy_tree(path, target / path.name, left_out)


def _rows_through_all_sets(system: Path, rows: dict[Path, list[int]]) -> list[int]:
    numbers: list[int] = []
    start = 0
    for folder, kept in rows.items():
        numbers += [start + row for row in kept]
        start += len(_coordinates(folder, system))
    return numbers


def _raw_files_match_the_sets(system: Path) -> bool:
    """Whether the system has the same frames as text too, as dpdata and DP-GEN leave them."""
    in_sets = np.concatenate([_coordinates(folder, system) for folder in _sets(system)])
    try:
        as_text = _coordinates(system, system)
    except InputError:
        return False
    return as_text.shape == in_sets.shape and np.allclose(as_text, in_sets, atol=1e-4)


def _system(folder: Path) -> System:
    types = _loaded(folder / "type.raw").ravel()
    type_map = folder / "type_map.raw"
    names = "".join(Source(type_map).lines()).split() if type_map.exists() else []
    charges_file = folder / "formal_charges.raw"
    charges = _loaded(charges_file).ravel() if charges_file.exists() else None
    if charges is not None and len(charges) != len(types):
        charges = None
    return System(types, names, not (folder / "nopbc").exists(), charges)


def _sets(system: Path) -> list[Path]:
    """DeePMD itself trains on the `npy` files, where a system has both kinds."""
    return sorted(filter(Path.is_dir, system.glob("set.*"))) or [system]


def _coordinates(folder: Path, system: Path) -> Array:
    """`[frames, 3 × atoms]`."""
    file = folder / ("coord.raw" if folder == system else "coord.npy")
    if not file.exists():
        raise InputError(f"{folder} has neither coord.npy nor coord.raw")
    values = _loaded(file)
    width = 3 * _loaded(system / "type.raw").size
    if not width or values.size % width or (values.ndim > 1 and values[:1].size % width):
        raise InputError(f"{file} should have {width} numbers a frame, by its type.raw")
    return values.reshape(-1, width)


def _arrays(folder: Path, system: Path) -> dict[Path, Array]:
    """Those with a row for each frame. DeePMD takes its own in any shape, such as flat."""
    coordinates = _coordinates(folder, system)
    frames = len(coordinates)
    arrays = {}
    for file in sorted(folder.glob("[!.]*.raw" if folder == system else "[!.]*.npy")):
        if file.stem in OF_THE_SYSTEM:
            continue
        is_known = file.stem.startswith(KNOWN)
        try:
            values = coordinates if file.stem == "coord" else _loaded(file)
        except InputError:
            if is_known:
                raise
            continue  # such as notes, which a copy has as they are
        is_flat = values.ndim == 1 or 1 in values.shape
        if len(values) == frames:
            arrays[file] = values
        elif is_known and is_flat and frames and not values.size % frames:
            arrays[file] = values.reshape(frames, -1)
        elif is_known:
            raise InputError(
                f"{folder} has {frames} rows of coord, and {len(values)} of {file.stem}"
            )
    return arrays


def _loaded(file: Path) -> Array:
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


def _frame(row: dict[str, Array], system: System, hints: Hints) -> Frame:
    atoms = len(system.types)
    sizes = OF_A_FRAME | {name: width * atoms for name, width in OF_EACH_ATOM.items()}
    for name in sizes.keys() & row.keys():
        if row[name].size != sizes[name]:
            raise InputError(
                f"its {name} has {row[name].size} numbers, and should have {sizes[name]}"
            )
    row = dict(row)
    types = row.pop("real_atom_types", system.types).ravel().astype(int)
    is_real = types >= 0  # a mixed system pads its frames
    pos = row.pop("coord").reshape(-1, 3)[is_real]
    cell = row.pop("box", None)
    z, is_hinted = _elements(types[is_real], system.names, hints)
    frame = from_fields({"z": z, "pos": pos} | ({"cell": cell} if system.is_periodic else {}))

    properties: Json = {}
    arrays = {}
    for name, values in row.items():
        if _is_on_every_atom(name, values.size, atoms):
            key = "forces" if name == "force" else name
            arrays[key] = values.reshape(atoms, -1)[is_real].astype(float)
        elif values.size == 1:
            properties[name] = values.item()
        else:
            properties[name] = values.reshape((3, 3) if name == "virial" else -1)
    if system.formal_charges is not None:
        arrays["formal_charges"] = system.formal_charges[is_real]
        properties.setdefault("charge", float(arrays["formal_charges"].sum()))
    decimals = decimals_in(pos.astype(float))
    return replace(
        frame,
        tolerance=tolerance_for(decimals if decimals >= 3 else 8),
        properties=properties,
        arrays=arrays,
        hints=["elements"] if is_hinted else [],
    )


def _is_on_every_atom(name: str, size: int, atoms: int) -> bool:
    if not name.startswith(PER_ATOM) or not size or size % atoms:
        return False
    if name == "spin" and size == atoms > 1:  # collinear
        return True
    widths = [width for end, width in OF_SOME_ATOMS.items() if name.endswith(end)]
    return not widths or size == widths[0] * atoms


def _elements(types: Array, names: list[str], hints: Hints) -> tuple[Array, bool]:
    """The atomic numbers, and whether they are the user's, since the names are no elements."""
    if not len(types):
        raise InputError("it has no atoms")
    if types.max() >= len(names):
        return named_types(types, hints, first=0), True
    numbers = np.zeros(len(names), int)
    try:
        for kind in np.unique(types):
            numbers[kind] = atomic_number(names[kind])
    except InputError as error:
        if not hints.elements:
            raise InputError(f"in type_map.raw, {error}; {ASK_FOR_ELEMENTS}") from error
        return named_types(types, hints, first=0), True
    return numbers[types], False
