"""The `.cfg` of MLIP, for moment tensor potentials. Its atom types count from 0."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from app.errors import InputError
from app.files.conversion import in_the_users_unit
from app.files.formats.elements import named_types
from app.files.formats.numbers import frame_from_rows, table
from app.files.formats.typed import as_typed
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.source import SourceFile, write_records
from app.geometry.graph import Array

KEYWORDS = {"size", "supercell", "atomdata", "energy", "plusstress", "stress", "feature"}
CARTESIAN = ("cartes_x", "cartes_y", "cartes_z")
DIRECT = ("direct_x", "direct_y", "direct_z")  # fractions of the cell
FORCES = ("fx", "fy", "fz")
VOIGT = ("xx", "yy", "zz", "yz", "xz", "xy")
FLAGS = {"false": "0", "true": "1"}
UNSIGNED_STRESS = "Its Stress is left out: only PlusStress states its sign."

Rows = list[list[str]]  # the words of each line

write = write_records


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each configuration. The user has to name its elements."""
    for text in records(source):
        yield Unparsed(_frame, (text, source.hints), len(text))


def records(source: SourceFile) -> Iterator[str]:
    """Yield the text from each BEGIN_CFG to its END_CFG, without blank lines and comments."""
    lines: list[str] = []
    for line in source.lines():
        word = line.strip().upper()
        if not word or word.startswith("#"):
            continue
        must_begin = not lines
        if must_begin != (word == "BEGIN_CFG"):
            raise InputError(f"{line.strip()[:40]!r} lies outside a BEGIN_CFG and its END_CFG")
        lines.append(line.rstrip("\n"))
        if word == "END_CFG":
            yield "\n".join(lines) + "\n\n"
            lines = []
    if lines:
        raise InputError("the last frame has no END_CFG; the file is truncated")


def _frame(text: str, hints: Hints) -> Frame:
    sections, properties = _sections(text)
    if "atomdata" not in sections or "size" not in sections:
        raise InputError("it needs a Size and AtomData")
    names, *atoms = sections["atomdata"]
    if [str(len(atoms))] not in sections["size"]:
        raise InputError(f"it lists {len(atoms)} atoms, which is not its Size")
    names = [name.lower() for name in names]
    columns = _columns(names, atoms)
    cell = [row for row in sections.get("supercell", []) if row]

    axes = DIRECT if DIRECT[0] in columns else CARTESIAN
    if not {"type", *axes} <= columns.keys() or (axes == DIRECT and len(cell) != 3):
        raise InputError("AtomData needs a type and three coordinates, and direct ones a Supercell")
    x, y, z = (names.index(axis) for axis in axes)
    positions = [[row[x], row[y], row[z]] for row in atoms]  # as text, whose digits count
    if axes == DIRECT:
        cartesian = table(positions, 3, "the positions") @ table(cell, 3, "the cell")
        positions = cartesian.astype(str).tolist()
    elements = named_types(columns.pop("type").astype(int), hints, first=0)

    arrays = {name: values for name, values in columns.items() if name not in ("id", *axes)}
    if all(name in arrays for name in FORCES):
        arrays["forces"] = np.column_stack([arrays.pop(name) for name in FORCES])
    if "energy" in sections:
        words = list(chain(*sections["energy"]))
        properties["energy"] = table([words], 1, "the Energy").item()
    if "plusstress" in sections and len(cell) == 3:
        properties["virial"] = _in_voigt_order(sections["plusstress"])

    frame = frame_from_rows(elements, positions, cell, properties, arrays)
    frame = replace(frame, hints=["elements"])
    if "stress" in sections:
        frame = replace(frame, notes=[UNSIGNED_STRESS])
    return in_the_users_unit(frame, hints.units)


def _sections(text: str) -> tuple[dict[str, Rows], dict[str, object]]:
    """The rows under each keyword, beginning with the rest of its own line, and the features."""
    sections: dict[str, Rows] = {}
    features: dict[str, object] = {}
    rows: Rows = []  # of the section that is being read
    for line in text.strip().split("\n")[1:-1]:
        words = line.split()
        keyword = words[0].lower().rstrip(":")
        if keyword == "feature":
            if len(words) > 1:
                features[words[1]] = as_typed(words[1], " ".join(words[2:]))
        elif keyword in KEYWORDS:
            rows = [words[1:]]
            sections[keyword] = rows
        else:
            rows.append(words)
    return sections, features


def _columns(names: list[str], atoms: Rows) -> dict[str, Array]:
    """Each column `[atoms]` by name. They are numbers, but for MLIP-3's flags such as `ghost`."""
    rows = []
    for words in atoms:
        rows.append([FLAGS.get(word.lower(), word) for word in words])
    numbers = table(rows, len(names), "AtomData")
    columns = dict(zip(names, numbers.T, strict=True))
    for name, word in zip(names, atoms[0], strict=True):
        if word.lower() in FLAGS:
            columns[name] = columns[name].astype(bool)
    return columns


def _in_voigt_order(section: Rows) -> Array:
    """`[6]`, from a row of names such as `xy` and a row of numbers."""
    header, *rows = section
    names = [name.lower() for name in header]
    if sorted(names) != sorted(VOIGT):
        raise InputError(f"PlusStress needs the columns {' '.join(VOIGT)}")
    order = [names.index(name) for name in VOIGT]
    return table(rows, 6, "PlusStress")[0, order]
