"""ASE's databases, in SQLite or JSON. `ase.io` would leave out each row's key-value pairs."""

from collections.abc import Iterator

import ase.db

from app.files import labels
from app.files.formats.through_ase import explained, explained_steps
from app.files.frame import Unparsed, parsed
from app.files.in_memory import from_atoms
from app.files.source import MAX_UNPACKED_FILE, Source
from app.files.units import in_angstrom, in_the_users_unit, known_unit, length_unit


def read(source: Source, kind: str = "db") -> Iterator[Unparsed]:
    with source.on_disk(MAX_UNPACKED_FILE) as path:
        if not path.stat().st_size:  # which ASE would make a new database of
            return
        with explained(kind):
            database = ase.db.connect(path.resolve(), kind, use_lock_file=False)
            rows, (unit, forces_too) = database.select(), _units(database.metadata or {})
        for row in explained_steps(rows, kind):
            with explained(kind):
                atoms = row.toatoms()
                for key, value in {**row.data, **row.key_value_pairs}.items():
                    is_per_atom = getattr(value, "shape", ())[:2] == (len(atoms), 3)
                    (atoms.arrays if is_per_atom else atoms.info)[key] = value
            frame = from_atoms(atoms)
            if unit is None:
                yield parsed(in_the_users_unit(frame, source.hints.units))
            else:
                yield parsed(in_angstrom(frame, unit, forces_too))


def _units(metadata: dict) -> tuple[float | None, bool]:
    """SchNetPack's unit of length, and whether its forces are per that unit."""
    if metadata.get("_distance_unit") is None:
        return None, False
    unit = length_unit(metadata["_distance_unit"])
    of_labels = metadata.get("_property_unit_dict", {})
    of_forces = str(of_labels.get(labels.find(of_labels, labels.FORCES)))
    return unit, known_unit(of_forces.rpartition("/")[2]) == unit
