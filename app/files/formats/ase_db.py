"""ASE's databases, in SQLite, LMDB or JSON. `ase.io` would leave out each row's key-value pairs."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ase.db

from app.errors import InputError
from app.files import keys
from app.files.conversion import in_angstrom, in_the_users_unit
from app.files.formats.through_ase import explained, explained_steps
from app.files.frame import Unparsed, parsed
from app.files.in_memory import from_atoms
from app.files.signs import is_json
from app.files.source import MAX_UNPACKED_FILE, SourceFile
from app.files.units import Units, length_unit
from app.stored import replacing

DatabaseRow = tuple[Any, dict]  # ASE's row, and its database's metadata


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield a frame for each row. Its key-value pairs and its data are labels."""
    for row, metadata in records(source):
        frame = from_atoms(_atoms(row))
        frame = replace(frame, units=_units(metadata))
        stated_unit = metadata.get("_distance_unit")
        if stated_unit is None:
            yield parsed(in_the_users_unit(frame, source.hints.units))
        else:
            yield parsed(in_angstrom(frame, length_unit(stated_unit)))


def records(source: SourceFile) -> Iterator[DatabaseRow]:
    """Yield each row with the database's metadata."""
    backend = _backend(source)
    with source.on_disk(MAX_UNPACKED_FILE) as path:
        if path.stat().st_size == 0:  # which ASE would make a new database of
            return
        with explained(backend):
            database = _connect(path.resolve(), backend, readonly=True)
            rows = database.select()
            metadata = database.metadata or {}
        for row in explained_steps(rows, backend):
            yield row, metadata


def write(path: Path, kept: Iterable[DatabaseRow]) -> None:
    """Write a new database with these rows, and the metadata of all their databases."""
    if SourceFile(path).is_compressed:
        raise InputError(f"Cannot write {path}: a database is not compressed.")
    with TemporaryDirectory() as folder, replacing(path) as file:
        draft = Path(folder, path.name)
        backend = _backend(SourceFile(draft))
        all_metadata: dict = {}
        with _connect(draft, backend, readonly=False) as database:
            for row, metadata in kept:
                database.write(row, row.key_value_pairs, row.data)
                all_metadata |= metadata
        if all_metadata:
            _connect(draft, backend, readonly=False).metadata = all_metadata
        with draft.open("rb") as finished:
            shutil.copyfileobj(finished, file)


def _atoms(row: Any) -> Any:
    with explained("a database"):
        atoms = row.toatoms()
        for key, value in {**row.data, **row.key_value_pairs}.items():
            shape = getattr(value, "shape", ())
            if shape[:2] == (len(atoms), 3):
                atoms.arrays[key] = value
            else:
                atoms.info[key] = value
    return atoms


def _backend(source: SourceFile) -> str:
    """ASE's name for the way in which this database is stored."""
    if source.path.is_file() and is_json(source):
        return "json"
    name = (source.hints.format or source.plain_name).lower()
    for backend in ("aselmdb", "json"):
        if name.endswith(backend):
            return backend
    return "db"


def _connect(path: Path, backend: str, readonly: bool) -> Any:
    if backend == "aselmdb":  # only this one takes the argument
        return ase.db.connect(path, backend, use_lock_file=False, readonly=readonly)
    return ase.db.connect(path, backend, use_lock_file=False)


def _units(metadata: dict) -> Units:
    """SchNetPack states a unit for each key. That of a quantity's first key holds."""
    names_by_key = metadata.get("_property_unit_dict", {})
    units = {}
    for quantity, unit_named in keys.UNIT_NAMED.items():
        label_keys = keys.keys_of(quantity, names_by_key)
        if label_keys:
            units[quantity] = unit_named(names_by_key[label_keys[0]])
    return Units(units.get(keys.ENERGY), units.get(keys.FORCES), units.get(keys.STRESS))
