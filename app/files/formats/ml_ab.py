"""`ML_AB` and `ML_ABN`, the training sets of VASP's own force fields."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.formats.numbers import frame_from_rows, in_voigt_order, table
from app.files.frame import Frame, Unparsed
from app.files.source import Source
from app.files.units import VASP_UNITS
from app.geometry.graph import require_size

# By the start of a heading.
FIELDS = {
    "the number of configurations": "count",
    "system name": "title",
    "atom types and atom numbers": "atoms",
    "primitive lattice vectors": "cell",
    "atomic positions": "positions",
    "total energy": "energy",
    "forces": "forces",
    "xx yy zz": "normal",
    "xy yz zx": "shear",
}
Fields = dict[str, list[list[str]]]


def read(source: Source) -> Iterator[Unparsed]:
    parts, count = _parts(source), 0
    stated = next(parts).get("count")
    for fields in parts:
        yield Unparsed(_frame, (fields,), 120 * len(fields.get("positions", ())))
        count += 1
    if count and stated != [[str(count)]]:
        raise InputError(f"it has {count} configurations, and its header states another number")


def _parts(source: Source) -> Iterator[Fields]:
    """The header, and then each configuration. A heading stands above a rule of dashes."""
    fields: Fields = {}
    rows: list[list[str]] = []
    for words in filter(None, map(str.split, source.lines())):
        if " ".join(words[:2]).lower().startswith("configuration num"):
            yield fields
            fields, rows = {}, []
        elif words[0].startswith("-----") and rows and rows[-1][0][0].isalpha():
            heading = " ".join(rows.pop()).lower()
            name = next((FIELDS[start] for start in FIELDS if heading.startswith(start)), "")
            rows = fields[name] = []
        elif not words[0].startswith(("*****", "=====", "-----")):
            rows.append(words)
    yield fields


def _frame(fields: Fields) -> Frame:
    for heading, name in list(FIELDS.items())[2:]:
        if not fields.get(name):
            raise InputError(f"it lacks the section {heading!r}; the file may be truncated")
    counts = table([row[1:] for row in fields["atoms"]], 1, "the atom numbers").ravel().astype(int)
    require_size(counts.sum())
    z = np.repeat([atomic_number(row[0].title()) for row in fields["atoms"]], counts)
    properties = {
        "title": " ".join(word for row in fields.get("title", ()) for word in row),
        "energy": float(table(fields["energy"], 1, "the energy")[0, 0]),
        "stress": in_voigt_order(table(fields["normal"] + fields["shear"], 3, "the stress")),
    }
    forces = {"forces": table(fields["forces"], 3, "the forces")}
    frame = frame_from_rows(z, fields["positions"], fields["cell"], properties, forces)
    return replace(frame, units=VASP_UNITS)
