"""HDF5 in the layouts of SPICE and ANI: a group a molecule, with a row for each conformer.

SPICE has `conformations` in bohr, and ANI has `coordinates` in Å. Both have energies in hartree,
unless an array's attribute `units` says otherwise. ANI-1x has NaN for what was not computed.
"""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import h5py
import numpy as np

from app.errors import InputError, NoPositions, one_line
from app.files import keys
from app.files.conversion import in_angstrom, in_the_users_unit
from app.files.formats.elements import atomic_number
from app.files.formats.json_values import is_per_atom
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_fields
from app.files.precision import DEFAULT_TOLERANCE
from app.files.signs import HDF5_POSITIONS
from app.files.source import MAX_UNPACKED_FILE, Source
from app.files.units import (
    BOHR,
    IN_HARTREE,
    Unit,
    Units,
    energy_unit,
    forces_unit,
    length_unit,
    stress_unit,
)
from app.geometry.graph import Array, require_size
from app.stored import Json, replacing

ELEMENTS = ("atomic_numbers", "species")
BLOCK_BYTES = 4_000_000  # of a group's rows are in memory at once
MAX_ROW_BYTES = 256_000_000
HIGH_ENERGY = ("coordinatesHE", "energiesHE")  # ANI-1's conformers that its authors set aside
SET_ASIDE = "The conformers in coordinatesHE, which ANI-1 sets aside, are left out."
SMILES_CHARGE = re.compile(r"\[[^\]+-]*([+-]+)(\d*)")


@dataclass(frozen=True)
class Group:
    """What the conformers of one group share."""

    values: Json  # by key, such as its SMILES, and its elements if they are the same for all
    units: Units
    factors: dict[str, float]  # by key, for a label whose unit is not that of the others
    length: float | None  # Å; the unit of its positions, if it states one
    is_spice: bool


class Record(NamedTuple):
    file: Path
    group: str
    row: int


def read(source: Source) -> Iterator[Unparsed]:
    has_frames = False
    with _opened(source) as file:
        for name, arrays in _groups(file, set()):
            has_frames = True
            yield from _conformers(name, arrays, source.hints)
    if not has_frames:
        raise NoPositions("no group has conformations, as in SPICE, or coordinates, as in ANI")


def records(source: Source) -> Iterator[Record]:
    with _opened(source) as file:
        for name, arrays in _groups(file, set()):
            positions = arrays[_positions_key(arrays)]
            conformers = len(positions) if positions.size else 0
            yield from (Record(source.path, name, row) for row in range(conformers))


def write(path: Path, kept: Iterable[Record]) -> None:
    """The groups that keep a conformer, with all their arrays and attributes."""
    if Source(path).is_compressed:
        raise InputError(f"Cannot write {path}: an HDF5 file is not compressed as a whole.")
    with TemporaryDirectory(dir=path.parent) as folder, replacing(path) as target:
        draft = Path(folder, path.name)
        with h5py.File(draft, "w") as copy:
            for file, of_the_file in groupby(kept, lambda record: record.file):
                with _opened(Source(file)) as original:
                    copy.attrs.update(original.attrs)
                    for name, of_the_group in groupby(of_the_file, lambda record: record.group):
                        rows = [record.row for record in of_the_group]
                        _copy_group(original[f"/{name}"], copy.require_group(f"/{name}"), rows)
        with draft.open("rb") as finished:
            shutil.copyfileobj(finished, target)


def _copy_group(group: h5py.Group, copy: h5py.Group, rows: list[int]) -> None:
    arrays = {key: member for key, member in group.items() if isinstance(member, h5py.Dataset)}
    if not arrays.keys().isdisjoint(copy):
        raise InputError(f"Two files have a group {group.name}. Write them one by one, or as .xyz.")
    conformers = len(arrays[_positions_key(arrays)])
    copy.attrs.update(group.attrs)
    for key, array in arrays.items():
        if _has_rows(key, array, conformers):
            # Without the rows' own type, text would become Python objects.
            copy.create_dataset(key, data=array[()][rows], dtype=array.dtype)
            copy[key].attrs.update(array.attrs)
        else:
            group.copy(array, copy, key)


@contextmanager
def _opened(source: Source) -> Iterator[h5py.File]:
    with source.on_disk(MAX_UNPACKED_FILE) as path:
        try:
            with h5py.File(path, "r") as file:
                yield file
        except (OSError, KeyError, RuntimeError, TypeError) as error:
            if getattr(error, "errno", None):  # such as a full disk
                raise
            raise InputError(f"it is not a whole HDF5 file ({one_line(error):.200})") from error


def _positions_key(arrays: Json) -> str:
    return next(key for key in HDF5_POSITIONS if key in arrays)


def _groups(group: h5py.Group, seen: set) -> Iterator[tuple[str, Json]]:
    """The name and the arrays of each group that has positions. No other file is ever opened."""
    seen.add(group.id)
    arrays = {}
    for name in group:
        link = group.get(name, getlink=True)
        if isinstance(link, h5py.ExternalLink):
            raise InputError(f"{name} is a link to another file, which is not followed")
        if isinstance(link, h5py.SoftLink):  # it may lead through such a link
            raise InputError(f"{name} is a soft link, which is not followed")
        member = group[name]
        if isinstance(member, h5py.Group) and member.id not in seen:
            yield from _groups(member, seen)
        elif isinstance(member, h5py.Dataset):
            if member.is_virtual or member.external:
                raise InputError(f"{name} keeps its numbers in other files, which are not opened")
            arrays[name] = member
    if not arrays.keys().isdisjoint(HDF5_POSITIONS):
        yield group.name.strip("/"), arrays


def _conformers(name: str, arrays: Json, hints: Hints) -> Iterator[Unparsed]:
    positions_key = _positions_key(arrays)
    elements_key = next((key for key in ELEMENTS if key in arrays), None)
    positions = arrays.pop(positions_key)
    if not positions.size:
        return
    if elements_key is None or positions.ndim != 3 or positions.shape[2] != 3:
        raise InputError(
            f"the group {name!r} needs {positions_key} of shape [conformers, atoms, 3], and "
            "atomic_numbers or species"
        )
    conformers, atoms, _ = positions.shape
    require_size(atoms)
    elements = arrays.pop(elements_key)
    set_aside = [arrays.pop(key) for key in HIGH_ENERGY if key in arrays]
    notes = [SET_ASIDE] if any(array.size for array in set_aside) else []

    arrays = {key.replace("energies", "energy"): array for key, array in arrays.items()}
    by_row = {key: array for key, array in arrays.items() if _has_rows(key, array, conformers)}
    shared = {key: array for key, array in arrays.items() if key not in by_row}
    for key in (*keys.keys_of(keys.ENERGY, shared), *keys.keys_of(keys.FORCES, shared)):
        if shared[key].size and shared[key].dtype.kind == "f":
            raise InputError(f"the group {name!r} has {conformers} conformers, and {key} does not")
    units, factors = _units(by_row)
    by_row["pos"] = positions
    (by_row if elements.ndim == 2 else shared)["z"] = elements
    row_bytes = sum(array.nbytes for array in by_row.values()) // conformers
    if row_bytes + sum(array.nbytes for array in shared.values()) > MAX_ROW_BYTES:
        raise InputError(f"a conformer of {name!r} takes over {MAX_ROW_BYTES // 10**6} MB")
    if "z" in by_row and len(elements) != conformers:
        raise InputError(f"the group {name!r} has {conformers} conformers, and its species do not")

    values = {key: _loaded(array[()]) for key, array in shared.items() if array.size}
    length = _stated_unit(positions, length_unit)
    is_spice = positions_key == "conformations"
    group = Group(values | {"group_id": name}, units, factors, length, is_spice)
    block = max(1, BLOCK_BYTES // row_bytes)
    for start in range(0, conformers, block):
        columns = {key: _loaded(array[start : start + block]) for key, array in by_row.items()}
        for place in range(len(columns["pos"])):
            row = {key: column[place] for key, column in columns.items()}
            yield Unparsed(_frame, (row, group, notes, hints), 3 * row_bytes)
            notes = []


def _has_rows(key: str, array: Any, conformers: int) -> bool:
    """ANI-1 stores a SMILES letter by letter, and a cell may stand once for all conformers."""
    if key in ELEMENTS:
        return array.ndim == 2 and len(array) == conformers
    is_for_all = array.dtype == "S1" or (key, array.ndim) in (("cell", 2), ("pbc", 1))
    is_for_all |= key in HIGH_ENERGY
    return bool(array.ndim) and len(array) == conformers and not is_for_all


def _loaded(values: Any) -> Array:
    """With text in place of bytes."""
    values = np.asarray(values)
    if values.dtype.kind in "biuf":
        return values
    texts = [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in values.flat]
    return np.array(texts).reshape(values.shape)


def _stated_unit(array: Any, unit_named: Callable[[object], Any]) -> Any:
    name = array.attrs.get("units", array.attrs.get("unit"))
    return None if name is None else unit_named("".join(_loaded(name).astype(str).flat))


def _units(arrays: Json) -> tuple[Units, dict[str, float]]:
    """One unit for each quantity, and the factors that bring all its arrays to that unit."""
    readers = {keys.ENERGY: energy_unit, keys.FORCES: forces_unit, keys.STRESS: stress_unit}
    stated: dict[str, Unit] = {}
    factors = {}
    for quantity, unit_named in readers.items():
        for key in keys.keys_of(quantity, arrays):
            unit = None if keys.is_virial(key) else _stated_unit(arrays[key], unit_named)
            if unit is not None and unit != stated.setdefault(quantity, unit):
                factors[key] = unit.size / stated[quantity].size
    energy = stated.get(keys.ENERGY, IN_HARTREE)
    units = Units(energy, stated.get(keys.FORCES), stated.get(keys.STRESS), is_custom=not stated)
    return units, factors


def _frame(row: Json, group: Group, notes: list[str], hints: Hints) -> Frame:
    values = group.values | row
    pos = values.pop("pos")
    z = _atomic_numbers(values.pop("z"), len(pos))
    is_atom = z > 0
    box: Json = {key: values.pop(key) for key in ("cell", "pbc") if key in values}
    frame = from_fields({"z": z[is_atom], "pos": pos[is_atom], **box})

    properties: Json = {}
    arrays = {}
    for key, value in values.items():
        value = np.asarray(value)
        if value.dtype.kind == "f":
            value = group.factors.get(key, 1.0) * value.astype(float)
            if np.isnan(value).all():
                continue
        if value.dtype.kind == "U":
            properties[key] = "".join(value.flat)
        elif is_per_atom(key, value.shape, len(z)):
            arrays[key] = value[is_atom]
        else:
            properties[key] = value.item() if value.size == 1 else value
    if group.is_spice and not keys.find(properties, "charge"):
        properties |= _total_charge(properties, arrays)
    frame = replace(frame, properties=properties, arrays=arrays, notes=notes, units=group.units)
    frame = replace(frame, tolerance=DEFAULT_TOLERANCE)
    if group.length is not None:
        return in_angstrom(frame, group.length)
    if group.is_spice and hints.units is None:
        return in_angstrom(frame, BOHR)
    return in_the_users_unit(frame, hints.units)


def _atomic_numbers(elements: Array, atoms: int) -> Array:
    """With -1 or 0 where a shorter molecule is padded."""
    elements = np.ravel(elements)
    if len(elements) != atoms:
        raise InputError(f"it has {len(elements)} elements for {atoms} positions")
    if elements.dtype.kind == "U":
        return np.array([atomic_number(symbol) for symbol in elements.tolist()])
    if (np.diff((elements > 0).astype(int)) > 0).any() or {0, -1} <= set(elements.tolist()):
        raise InputError("its species count from 0, and so are no atomic numbers")
    return elements


def _total_charge(properties: Json, arrays: dict[str, Array]) -> dict[str, int]:
    """SPICE states it only through the atoms' charges, or those in the SMILES.

    >>> _total_charge({"smiles": "[Mg+2:1].[O-:2][H:3]"}, {})
    {'charge': 1}
    """
    total = np.sum(arrays.get("mbis_charges", np.nan))
    if np.isfinite(total):
        return {"charge": round(float(total))}
    if not isinstance(properties.get("smiles"), str):
        return {}
    charge = 0
    for signs, size in SMILES_CHARGE.findall(properties["smiles"]):
        charge += (signs.count("+") - signs.count("-")) * int(size or 1)
    return {"charge": charge}
