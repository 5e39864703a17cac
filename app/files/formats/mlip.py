"""The `.cfg` of MLIP, for moment tensor potentials. Its atom types count from 0."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app.errors import InputError
from app.files.conversion import in_the_users_unit
from app.files.formats.elements import named_types
from app.files.formats.numbers import frame_from_rows, table
from app.files.formats.typed import as_typed
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.source import Source, write_records

KEYWORDS = {"size", "supercell", "atomdata", "energy", "plusstress", "stress", "feature"}
VOIGT = ["xx", "yy", "zz", "yz", "xz", "xy"]
FLAGS = {"false": "0", "true": "1"}
Rows = list[list[str]]

write = write_records


def read(source: Source) -> Iterator[Unparsed]:
    return (Unparsed(_frame, (text, source.hints), len(text)) for text in records(source))


def records(source: Source) -> Iterator[str]:
    lines: list[str] = []
    for line in (line for line in source.lines() if not line.lstrip().startswith("#")):
        word = line.strip().upper()
        if word and bool(lines) == (word == "BEGIN_CFG"):
            raise InputError(f"{line.strip()[:40]!r} lies outside a BEGIN_CFG and its END_CFG")
        if word:
            lines.append(line.rstrip("\n"))
        if word == "END_CFG":
            yield "\n".join([*lines, "\n"])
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
    cell = list(filter(None, sections.get("supercell", [])))
    is_direct = "direct_x" in columns
    axes = [f"{'direct' if is_direct else 'cartes'}_{axis}" for axis in "xyz"]
    if not {"type", *axes} <= columns.keys() or (is_direct and len(cell) != 3):
        raise InputError("AtomData needs a type and three coordinates, and direct ones a Supercell")
    positions = [[row[names.index(axis)] for axis in axes] for row in atoms]
    if is_direct:
        positions = (table(positions, 3, "") @ table(cell, 3, "the cell")).astype(str).tolist()
    z = named_types(columns.pop("type").astype(int), hints, first=0)
    arrays = {name: values for name, values in columns.items() if name not in ("id", *axes)}
    if {"fx", "fy", "fz"} <= arrays.keys():
        arrays["forces"] = np.column_stack([arrays.pop(f"f{axis}") for axis in "xyz"])
    if "energy" in sections:
        words = [word for row in sections["energy"] for word in row]
        properties["energy"] = table([words], 1, "the Energy").item()
    if "plusstress" in sections and len(cell) == 3:
        properties["virial"] = _in_voigt_order(*sections["plusstress"])
    frame = replace(frame_from_rows(z, positions, cell, properties, arrays), hints=["elements"])
    if "stress" in sections:
        frame = replace(frame, notes=["Its Stress is left out: only PlusStress states its sign."])
    return in_the_users_unit(frame, hints.units)


def _columns(names: list[str], atoms: Rows) -> dict[str, np.ndarray]:
    """Numbers, but for MLIP-3's flags such as `ghost`."""
    flagged = [[FLAGS.get(word.lower(), word) for word in row] for row in atoms]
    columns = dict(zip(names, table(flagged, len(names), "AtomData").T, strict=True))
    for name, word in zip(names, atoms[0], strict=True):
        if word.lower() in FLAGS:
            columns[name] = columns[name].astype(bool)
    return columns


def _sections(text: str) -> tuple[dict[str, Rows], dict[str, object]]:
    """The rows under each keyword, beginning with the rest of its own line, and the features."""
    sections: dict[str, Rows] = {}
    features: dict[str, object] = {}
    rows: Rows = []
    for words in map(str.split, text.strip().split("\n")[1:-1]):
        keyword = words[0].lower().rstrip(":")
        if keyword == "feature":
            features |= {name: as_typed(name, " ".join(words[2:])) for name in words[1:2]}
        elif keyword in KEYWORDS:
            rows = sections[keyword] = [words[1:]]
        else:
            rows.append(words)
    return sections, features


def _in_voigt_order(names: list[str], *rows: list[str]) -> np.ndarray:
    names = [name.lower() for name in names]
    if sorted(names) != sorted(VOIGT):
        raise InputError(f"PlusStress needs the columns {' '.join(VOIGT)}")
    return table(rows, 6, "PlusStress")[0, [names.index(name) for name in VOIGT]]
