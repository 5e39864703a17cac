"""ASE's databases, in SQLite or JSON. `ase.io` would leave out each row's key-value pairs."""

from collections.abc import Iterator

import ase.db

from app.files.formats.through_ase import explained, explained_steps
from app.files.frame import Unparsed, parsed
from app.files.in_memory import from_atoms
from app.files.source import MAX_UNPACKED_FILE, Source


def read(source: Source, kind: str = "db") -> Iterator[Unparsed]:
    with source.on_disk(MAX_UNPACKED_FILE) as path:
        if not path.stat().st_size:  # which ASE would make a new database of
            return
        with explained(kind):
            rows = ase.db.connect(path.resolve(), kind, use_lock_file=False).select()
        for row in explained_steps(rows, kind):
            with explained(kind):
                atoms = row.toatoms()
                for key, value in {**row.data, **row.key_value_pairs}.items():
                    is_per_atom = getattr(value, "shape", ())[:2] == (len(atoms), 3)
                    (atoms.arrays if is_per_atom else atoms.info)[key] = value
            yield parsed(from_atoms(atoms))
