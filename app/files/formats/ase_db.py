"""ASE's databases, in SQLite, LMDB or JSON. `ase.io` would leave out each row's key-value pairs."""

import shutil
from collections.abc import Callable, Iterable, Iterator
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
from app.files.source import MAX_UNPACKED_FILE, Source
from app.files.units import Unit, Units, energy_unit, forces_unit, length_unit, stress_unit
from app.stored import replacing

Record = tuple[Any, dict]  # a row, and its database's metadata


def read(source: Source) -> Iterator[Unparsed]:
    for row, metadata in records(source):
        with explained("a database"):
            atoms = row.toatoms()
            for key, value in {**row.data, **row.key_value_pairs}.items():
                is_per_atom = getattr(value, "shape", ())[:2] == (len(atoms), 3)
                (atoms.arrays if is_per_atom else atoms.info)[key] = value
        frame = from_atoms(atoms)
        frame = replace(frame, units=_units(metadata))
        if metadata.get("_distance_unit") is None:
            yield parsed(in_the_users_unit(frame, source.hints.units))
        else:
            yield parsed(in_angstrom(frame, length_unit(metadata["_distance_unit"])))


def records(source: Source) -> Iterator[Record]:
    kind = _kind(source)
    with source.on_disk(MAX_UNPACKED_FILE) as path:
        if not path.stat().st_size:  # which ASE would make a new database of
            return
        with explained(kind):
            database = _connect(path.resolve(), kind, readonly=True)
            rows, metadata = database.select(), database.metadata or {}
        yield from ((row, metadata) for row in explained_steps(rows, kind))


def write(path: Path, kept: Iterable[Record]) -> None:
    if Source(path).is_compressed:
        raise InputError(f"Cannot write {path}: a database is not compressed.")
    with TemporaryDirectory() as folder, replacing(path) as file:
        metadata: dict = {}
        draft = Path(folder, path.name)
        kind = _kind(Source(draft))
        with _connect(draft, kind, False) as database:
            for row, own in kept:
                database.write(row, row.key_value_pairs, row.data)
                metadata |= own
        if metadata:
            _connect(draft, kind, False).metadata = metadata
        with draft.open("rb") as finished:
            shutil.copyfileobj(finished, file)


def _kind(source: Source) -> str:
    if source.path.is_file() and is_json(source):
        return "json"
    name = (source.hints.format or source.plain_name).lower()
    return next((kind for kind in ("aselmdb", "json") if name.endswith(kind)), "db")


def _connect(path: Path, kind: str, readonly: bool) -> Any:
    if kind != "aselmdb":
        return ase.db.connect(path, kind, use_lock_file=False)
    return ase.db.connect(path, kind, use_lock_file=False, readonly=readonly)


def _units(metadata: dict) -> Units:
    """SchNetPack states a unit for each key."""
    stated = metadata.get("_property_unit_dict", {})

    def unit_of(quantity: str, unit_named: Callable[[object], Unit]) -> Unit | None:
        names = [stated[key] for key in keys.keys_of(quantity, stated)]
        return unit_named(names[0]) if names else None

    return Units(
        energy=unit_of(keys.ENERGY, energy_unit),
        forces=unit_of(keys.FORCES, forces_unit),
        stress=unit_of(keys.STRESS, stress_unit),
    )
