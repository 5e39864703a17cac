"""Crystallographic CIF and macromolecular mmCIF. gemmi parses them, and knows the space groups."""

import re
from collections.abc import Iterator

import gemmi
import numpy as np

from app.errors import InputError
from app.files.formats.cif_sites import Sites, agrees, only_reading
from app.files.formats.elements import AMBIGUOUS, NUMBERS, atomic_number
from app.files.formats.pdb import frames_of
from app.files.formats.space_group import Statements, symmetries
from app.files.frame import Frame, Unparsed, parsed
from app.files.source import Source
from app.geometry.graph import Array, Graph, require_size

TOLERANCE = 0.01  # Å; four decimals of a fractional coordinate, in a cell of up to 50 Å
CELL = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")


def read(source: Source) -> Iterator[Unparsed]:
    for text in _blocks(source.lines()):
        tags = set(re.findall(r"(?m)^[^#\n]*?(_atom_site[._](?:fract|cartn)_x)\s", text.lower()))
        if "_atom_site.cartn_x" in tags:
            yield from map(parsed, frames_of(gemmi.make_structure_from_block(_parsed(text))))
        elif tags:
            yield Unparsed(crystal, (text,), len(text))
        else:
            _parsed(text)  # a block without atoms is passed over, unless it is broken


def _blocks(lines: Iterator[str]) -> Iterator[str]:
    block: list[str] = []
    in_text_field = False
    for line in lines:
        in_text_field ^= line.startswith(";")
        if not in_text_field and line.lstrip()[:5].lower() == "data_":
            yield "".join(block)
            block = []
        block.append(line)
    yield "".join(block)


def _parsed(text: str) -> gemmi.cif.Block | None:
    try:
        return next(iter(gemmi.cif.read_string(text.encode(errors="replace").decode())), None)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"the CIF syntax is broken or truncated ({error})") from error


class Tags:
    """A block's values under the old and the new spelling of a tag, and without `?` and `.`."""

    def __init__(self, block: gemmi.cif.Block) -> None:
        self.block = block
        tags = [item.pair[0] for item in block if item.pair]
        tags += [tag for item in block if item.loop for tag in item.loop.tags]
        self.spelling = {tag.lower().replace(".", "_"): tag for tag in tags}

    def column(self, *names: str) -> list[str]:
        for tag in (self.spelling[name] for name in names if name in self.spelling):
            if any(values := [gemmi.cif.as_string(v).strip() for v in self.block.find_values(tag)]):
                return values
        return []

    def value(self, *names: str) -> str | None:
        return next(iter(self.column(*names)), None)

    def numbers(self, name: str) -> Array:
        return np.array([gemmi.cif.as_number(value) for value in self.column(name)])


def crystal(text: str) -> Frame:
    if (block := _parsed(text)) is None:
        raise InputError("it has no CIF")
    tags = Tags(block)
    sizes = np.concatenate([tags.numbers(f"_cell_{name}")[:1] for name in CELL])
    is_cartesian = "_atom_site_fract_x" not in tags.spelling
    formula = _formula(tags.value("_chemical_formula_sum") or "")
    sites = _sites(tags, "cartn" if is_cartesian else "fract", frozenset(formula))
    energies = {name[1:]: tags.numbers(name) for name in tags.spelling if "energy" in name}
    labels: dict[str, object] = {"title": tags.block.name}
    labels |= {name: float(value[0]) for name, value in energies.items() if len(value) == 1}
    if is_cartesian and not len(sizes):
        return Frame(Graph.from_arrays(sites.z, sites.fractions), TOLERANCE, labels)
    lattice = _lattice(sizes)
    if is_cartesian:
        sites = Sites(sites.labels, sites.z, sites.fractions @ np.linalg.inv(lattice))
    candidates = symmetries(_statements(tags), lattice)
    units = next(iter(tags.numbers("_cell_formula_units_z")), np.nan)
    symmetry, z, pos = only_reading(candidates, sites, lattice, formula, units)
    notes = [symmetry.note] if symmetry.note else []
    # The formula should be that of one unit. pymatgen writes that of the whole cell.
    if formula and not agrees(z, formula, units) and not agrees(z, formula, units=1):
        notes.append("The atoms in the cell are not those of _chemical_formula_sum.")
    return Frame(Graph.from_arrays(z, pos, lattice=lattice), TOLERANCE, labels, notes=notes)


def _statements(tags: Tags) -> Statements:
    number = tags.value("_space_group_it_number", "_symmetry_int_tables_number")
    return Statements(
        tags.column("_space_group_symop_operation_xyz", "_symmetry_equiv_pos_as_xyz"),
        tags.value("_space_group_name_hall", "_symmetry_space_group_name_hall"),
        tags.value(
            *(f"_space_group_name_h-m_{x}" for x in ("alt", "full", "ref")),
            "_symmetry_space_group_name_h-m",
        ),
        number and number.lstrip("0"),
        tags.value("_space_group_it_coordinate_system_code", "_symmetry_space_group_setting"),
    )


def _lattice(sizes: Array) -> Array:
    if len(sizes) < len(CELL) or not (sizes > 0).all():
        raise InputError("the cell's lengths or angles are missing")
    cosines = np.cos(np.radians(sizes[3:]))
    if not 1 - cosines @ cosines + 2 * cosines.prod() > 1e-9:
        raise InputError("the cell's angles enclose no volume")
    return np.array(gemmi.UnitCell(*sizes).orth.mat).T


def _formula(text: str) -> dict[int, float]:
    counts: dict[int, float] = {}
    for symbol, count in re.findall(r"([A-Z][a-z]?)(\d*\.?\d+)?", text):
        if symbol.upper() not in NUMBERS:
            return {}
        counts[NUMBERS[symbol.upper()]] = counts.get(NUMBERS[symbol.upper()], 0) + float(count or 1)
    return counts


def _sites(tags: Tags, system: str, elements: frozenset[int]) -> Sites:
    require_size(len(tags.block.find_values(tags.spelling.get(f"_atom_site_{system}_x", "_"))))
    labels = tags.column("_atom_site_label", "_atom_site_type_symbol")
    columns = [tags.numbers(f"_atom_site_{system}_{axis}") for axis in "xyz"]
    for axis, values in zip("xyz", columns, strict=True):
        if not labels or len(values) != len(labels) or not np.isfinite(values).all():
            raise InputError(f"a label or a value of _atom_site_{system}_{axis} is missing or NaN")
    for label, occupancy in zip(labels, tags.numbers("_atom_site_occupancy"), strict=False):
        if occupancy < 0.99:
            raise InputError(f"site {label} is partly occupied; keep one ordered structure")
    symbols = tags.column("_atom_site_type_symbol") or [""] * len(labels)
    z = [
        atomic_number(symbol.title()) if symbol else atomic_number(_numbered(label), elements)
        for label, symbol in zip(labels, symbols, strict=False)
    ]
    return Sites(labels, np.array(z), np.column_stack(columns))


def _numbered(label: str) -> str:
    """A label is a site's name even without a number, so CA may be a carbon."""
    return f"{label}1" if label in AMBIGUOUS else label
