"""HDF5 in the layouts of SPICE and ANI: a group a molecule, with a row for each conformer.

SPICE has `conformations` in bohr, and ANI has `coordinates` in Å. Both have energies in hartree,
unless an array's attribute `units` says otherwise. ANI-1x has NaN for what was not computed.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.errors import InputError, NoPositions
from app.files import keys
from app.files.conversion import in_angstrom, in_the_users_unit
from app.files.formats.elements import atomic_number
from app.files.formats.hdf5_groups import (
    ELEMENTS,
    HIGH_ENERGY,
    Datasets,
    groups_with_positions,
    has_rows,
    opened,
    positions_key,
)
from app.files.formats.json_values import TEXT_PER_BINARY, is_per_atom
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_fields
from app.files.precision import DEFAULT_TOLERANCE
from app.files.source import SourceFile
from app.files.units import BOHR, IN_HARTREE, Unit, Units, length_unit
from app.geometry.graph import Array, require_size
from app.stored import Json

BLOCK_BYTES = 4_000_000  # of a group's rows are in memory at once
MAX_ROW_BYTES = 256_000_000
SET_ASIDE = "The conformers in coordinatesHE, which ANI-1 sets aside, are left out."
SMILES_CHARGE = re.compile(r"\[[^\]+-]*([+-]+)(\d*)")  # the signs and the digits of [Mg+2]


@dataclass(frozen=True)
class ConformerGroup:
    """What the conformers of one group share.

    Attributes:
        values: By key, such as its SMILES, and its elements if they are the same for all.
        units: One unit for each kind of label.
        factors: By key, what brings a label that has another unit to that one.
        length: The unit of its positions in Å, if it states one.
        is_spice: Whether it has SPICE's layout, and not ANI's.
    """

    values: Json
    units: Units
    factors: dict[str, float]
    length: float | None
    is_spice: bool


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each conformer of each group, at any depth."""
    has_groups = False
    with opened(source) as file:
        for name, arrays in groups_with_positions(file, set()):
            has_groups = True
            if arrays[positions_key(arrays)].size:
                yield from _conformers(name, arrays, source.hints)
    if not has_groups:
        raise NoPositions("no group has conformations, as in SPICE, or coordinates, as in ANI")


def _conformers(name: str, arrays: Datasets, hints: Hints) -> Iterator[Unparsed]:
    is_spice = positions_key(arrays) == "conformations"
    positions, elements = _take_geometry(name, arrays)
    conformers = len(positions)
    set_aside = [arrays.pop(key) for key in HIGH_ENERGY if key in arrays]
    notes = []
    if any(array.size for array in set_aside):
        notes.append(SET_ASIDE)

    by_row, shared = _by_row_and_shared(name, arrays, conformers)
    units, factors = _units(by_row)
    by_row["pos"] = positions
    if elements.ndim == 2:
        by_row["z"] = elements
    else:
        shared["z"] = elements
    row_bytes = sum(array.nbytes for array in by_row.values()) // conformers
    shared_bytes = sum(array.nbytes for array in shared.values())
    if row_bytes + shared_bytes > MAX_ROW_BYTES:
        raise InputError(f"a conformer of {name!r} takes over {MAX_ROW_BYTES // 10**6} MB")
    if "z" in by_row and len(elements) != conformers:
        raise InputError(f"the group {name!r} has {conformers} conformers, and its species do not")

    values: Json = {key: _decoded(array[()]) for key, array in shared.items() if array.size}
    values["group_id"] = name
    group = ConformerGroup(values, units, factors, _stated_unit(positions, length_unit), is_spice)
    for row in _rows(by_row, rows_at_once=max(1, BLOCK_BYTES // row_bytes)):
        yield Unparsed(_frame, (row, group, notes, hints), TEXT_PER_BINARY * row_bytes)
        notes = []  # only the first conformer carries them


def _take_geometry(name: str, arrays: Datasets) -> tuple[Any, Any]:
    """Remove the positions and the elements from a group's arrays, and return them."""
    key = positions_key(arrays)
    positions = arrays.pop(key)
    element_keys = [key for key in ELEMENTS if key in arrays]
    if not element_keys or positions.ndim != 3 or positions.shape[2] != 3:
        raise InputError(
            f"the group {name!r} needs {key} of shape [conformers, atoms, 3], and "
            "atomic_numbers or species"
        )
    require_size(positions.shape[1])
    return positions, arrays.pop(element_keys[0])


def _by_row_and_shared(name: str, arrays: Datasets, conformers: int) -> tuple[Datasets, Datasets]:
    """The arrays that have a row for each conformer, and those that hold for all."""
    by_row = {}
    shared = {}
    arrays = {key.replace("energies", "energy"): array for key, array in arrays.items()}
    for key, array in arrays.items():
        if has_rows(key, array, conformers):
            by_row[key] = array
        else:
            shared[key] = array
    for key in (*keys.keys_of(keys.ENERGY, shared), *keys.keys_of(keys.FORCES, shared)):
        if shared[key].size and shared[key].dtype.kind == "f":
            raise InputError(f"the group {name!r} has {conformers} conformers, and {key} does not")
    return by_row, shared


def _rows(arrays: Datasets, rows_at_once: int) -> Iterator[Json]:
    """The values of each conformer by key. Reading many rows at once is much faster."""
    for start in range(0, len(arrays["pos"]), rows_at_once):
        block = slice(start, start + rows_at_once)
        columns = {key: _decoded(array[block]) for key, array in arrays.items()}
        for row in range(len(columns["pos"])):
            yield {key: column[row] for key, column in columns.items()}


def _decoded(values: Any) -> Array:
    """As an array, with text in place of bytes."""
    values = np.asarray(values)
    if values.dtype.kind in "biuf":
        return values
    texts = []
    for value in values.flat:
        if isinstance(value, bytes):
            texts.append(value.decode(errors="replace"))
        else:
            texts.append(str(value))
    return np.array(texts).reshape(values.shape)


def _stated_unit(array: Any, unit_named: Callable[[object], Any]) -> Any:
    """The unit in an array's attributes, as `unit_named` reads it. None if it has none."""
    name = array.attrs.get("units", array.attrs.get("unit"))
    if name is None:
        return None
    return unit_named("".join(_decoded(name).astype(str).flat))


def _units(arrays: Datasets) -> tuple[Units, dict[str, float]]:
    """One unit for each quantity, and the factors that bring all its arrays to that unit."""
    stated: dict[str, Unit] = {}
    factors = {}
    for quantity, unit_named in keys.UNIT_NAMED.items():
        for key in keys.keys_of(quantity, arrays):
            if keys.is_virial(key):  # which has the unit of the energy
                continue
            unit = _stated_unit(arrays[key], unit_named)
            if unit is None:
                continue
            first_unit = stated.setdefault(quantity, unit)
            if unit != first_unit:
                factors[key] = unit.size / first_unit.size
    energy = stated.get(keys.ENERGY, IN_HARTREE)
    units = Units(energy, stated.get(keys.FORCES), stated.get(keys.STRESS), is_custom=not stated)
    return units, factors


def _frame(row: Json, group: ConformerGroup, notes: list[str], hints: Hints) -> Frame:
    values = group.values | row
    pos = values.pop("pos")
    z = _atomic_numbers(values.pop("z"), len(pos))
    is_atom = z > 0
    fields = {"z": z[is_atom], "pos": pos[is_atom]}
    for key in ("cell", "pbc"):
        if key in values:
            fields[key] = values.pop(key)
    frame = from_fields(fields)

    properties, arrays = _labels(values, group.factors, is_atom)
    if group.is_spice and not keys.find(properties, "charge"):
        properties |= _total_charge(properties, arrays)
    frame = replace(
        frame,
        tolerance=DEFAULT_TOLERANCE,
        properties=properties,
        arrays=arrays,
        notes=notes,
        units=group.units,
    )
    if group.length is not None:
        return in_angstrom(frame, group.length)
    if group.is_spice and hints.units is None:
        return in_angstrom(frame, BOHR)
    return in_the_users_unit(frame, hints.units)


def _labels(values: Json, factors: dict[str, float], is_atom: Array) -> tuple[Json, Json]:
    """The values of the whole conformer, and those of its atoms without the padding."""
    properties: Json = {}
    arrays = {}
    for key, value in values.items():
        value = np.asarray(value)
        if value.dtype.kind == "f":
            value = factors.get(key, 1.0) * value.astype(float)
            if np.isnan(value).all():  # it was not computed
                continue
        if value.dtype.kind == "U":
            properties[key] = "".join(value.flat)
        elif is_per_atom(key, value.shape, len(is_atom)):
            arrays[key] = value[is_atom]
        elif value.size == 1:
            properties[key] = value.item()
        else:
            properties[key] = value
    return properties, arrays


def _atomic_numbers(elements: Array, atoms: int) -> Array:
    """`[atoms]`, with -1 or 0 at the end where a shorter molecule is padded."""
    elements = np.ravel(elements)
    if len(elements) != atoms:
        raise InputError(f"it has {len(elements)} elements for {atoms} positions")
    if elements.dtype.kind == "U":
        return np.array([atomic_number(symbol) for symbol in elements.tolist()])
    is_atom = elements > 0
    has_atom_after_padding = (is_atom[1:] & ~is_atom[:-1]).any()
    if has_atom_after_padding or {0, -1} <= set(elements.tolist()):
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
