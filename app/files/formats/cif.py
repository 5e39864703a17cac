"""Crystallographic CIF and macromolecular mmCIF. gemmi parses them, and knows the space groups.

A CIF lists only the sites that are not related by symmetry. `space_group.py` finds the sets of
operations that the file allows, and `cif_sites.py` fills the cell with them.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import gemmi
import numpy as np

from app.errors import InputError
from app.files.formats.cif_sites import Formula, Sites, agrees, only_filling
from app.files.formats.elements import AMBIGUOUS, FULLY_OCCUPIED, NUMBERS, atomic_number
from app.files.formats.pdb import frames_of
from app.files.formats.space_group import SymmetryStatements, possible_settings
from app.files.frame import Frame, Unparsed, parsed
from app.files.source import SourceFile
from app.geometry.graph import Array, Graph, require_size

TOLERANCE = 0.01  # Å; four decimals of a fractional coordinate, in a cell of up to 50 Å
FLAT_CELL = 1e-9  # (volume / abc)², below which the angles enclose nothing but rounding
CELL = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")
# The tag of the x coordinates, outside a comment. mmCIF has the dot.
X_TAG = re.compile(r"(?m)^[^#\n]*?(_atom_site[._](?:fract|cartn)_x)\s")
FORMULA_PART = re.compile(r"([A-Z][a-z]?)(\d*\.?\d+)?")


class CifTags:
    """A block's values under the old and the new spelling of a tag, and without `?` and `.`.

    Attributes:
        block: gemmi's.
        spelling: Each tag as the file has it, by its name in lower case and without dots.
    """

    def __init__(self, block: gemmi.cif.Block) -> None:
        self.block = block
        tags = [item.pair[0] for item in block if item.pair]
        for item in block:
            if item.loop:
                tags += item.loop.tags
        self.spelling = {tag.lower().replace(".", "_"): tag for tag in tags}

    def column(self, *names: str) -> list[str]:
        """The values of the first of these tags that has any."""
        for name in names:
            if name not in self.spelling:
                continue
            written = self.block.find_values(self.spelling[name])
            values = [gemmi.cif.as_string(value).strip() for value in written]
            if any(values):
                return values
        return []

    def value(self, *names: str) -> str | None:
        """The first value of the first of these tags that has any."""
        return next(iter(self.column(*names)), None)

    def numbers(self, name: str) -> Array:
        """The values of a tag without their uncertainties, and NaN for one that is no number."""
        return np.array([gemmi.cif.as_number(value) for value in self.column(name)])


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield a frame for each block that has atoms, or for each model of an mmCIF."""
    for text in _blocks(source.lines()):
        x_tags = X_TAG.findall(text.lower())
        if "_atom_site.cartn_x" in x_tags:
            structure = gemmi.make_structure_from_block(_parsed(text))
            for frame in frames_of(structure):
                yield parsed(frame)
        elif x_tags:
            yield Unparsed(crystal, (text,), len(text))
        else:
            _parsed(text)  # a block without atoms is passed over, unless it is broken


def crystal(text: str) -> Frame:
    """Make a frame, with all atoms of the cell, from the text of one block of a CIF."""
    block = _parsed(text)
    if block is None:
        raise InputError("it has no CIF")
    tags = CifTags(block)
    cell_parameters = np.concatenate([tags.numbers(f"_cell_{name}")[:1] for name in CELL])
    formula = _formula(tags.value("_chemical_formula_sum") or "")
    is_cartesian = "_atom_site_fract_x" not in tags.spelling
    sites = _sites(tags, "cartn" if is_cartesian else "fract", frozenset(formula))
    labels = _labels(tags)
    if is_cartesian and not len(cell_parameters):  # a molecule
        return Frame(Graph.from_arrays(sites.z, sites.coordinates), TOLERANCE, labels)

    lattice = _lattice(cell_parameters)
    if is_cartesian:
        sites = replace(sites, coordinates=sites.coordinates @ np.linalg.inv(lattice))
    settings = possible_settings(_statements(tags), lattice)
    formula_units = next(iter(tags.numbers("_cell_formula_units_z")), np.nan)
    setting, z, pos = only_filling(settings, sites, lattice, formula, formula_units)

    notes = []
    if setting.note:
        notes.append(setting.note)
    # The formula should be that of one unit. pymatgen writes that of the whole cell.
    if formula and not agrees(z, formula, formula_units) and not agrees(z, formula, 1):
        notes.append("The atoms in the cell are not those of _chemical_formula_sum.")
    return Frame(Graph.from_arrays(z, pos, lattice=lattice), TOLERANCE, labels, notes=notes)


def _blocks(lines: Iterator[str]) -> Iterator[str]:
    """The text of each `data_` block, after whatever stands before the first."""
    block: list[str] = []
    in_text_field = False
    for line in lines:
        if line.startswith(";"):
            in_text_field = not in_text_field
        if not in_text_field and line.lstrip()[:5].lower() == "data_":
            yield "".join(block)
            block = []
        block.append(line)
    yield "".join(block)


def _parsed(text: str) -> gemmi.cif.Block | None:
    valid_utf8 = text.encode(errors="replace").decode()
    try:
        document = gemmi.cif.read_string(valid_utf8)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"the CIF syntax is broken or truncated ({error})") from error
    return next(iter(document), None)


def _labels(tags: CifTags) -> dict[str, object]:
    """The block's name, and every single number with "energy" in its tag."""
    labels: dict[str, object] = {"title": tags.block.name}
    for name in tags.spelling:
        if "energy" in name:
            numbers = tags.numbers(name)
            if len(numbers) == 1:
                labels[name.removeprefix("_")] = float(numbers[0])
    return labels


def _statements(tags: CifTags) -> SymmetryStatements:
    number = tags.value("_space_group_it_number", "_symmetry_int_tables_number")
    if number:
        number = number.lstrip("0")
    return SymmetryStatements(
        operations=tags.column("_space_group_symop_operation_xyz", "_symmetry_equiv_pos_as_xyz"),
        hall=tags.value("_space_group_name_hall", "_symmetry_space_group_name_hall"),
        symbol=tags.value(
            "_space_group_name_h-m_alt",
            "_space_group_name_h-m_full",
            "_space_group_name_h-m_ref",
            "_symmetry_space_group_name_h-m",
        ),
        number=number,
        code=tags.value("_space_group_it_coordinate_system_code", "_symmetry_space_group_setting"),
    )


def _lattice(parameters: Array) -> Array:
    """The cell vectors `[3, 3]` in Å, from three lengths in Å and three angles in degrees."""
    if len(parameters) < len(CELL) or not (parameters > 0).all():
        raise InputError("the cell's lengths or angles are missing")
    cosines = np.cos(np.radians(parameters[3:]))
    squared_volume = 1 - cosines @ cosines + 2 * cosines.prod()  # of a cell with sides of 1
    if not squared_volume > FLAT_CELL:
        raise InputError("the cell's angles enclose no volume")
    return np.array(gemmi.UnitCell(*parameters).orth.mat).T


def _formula(text: str) -> Formula:
    """Empty if the text names anything that is no element."""
    counts: Formula = {}
    for symbol, count in FORMULA_PART.findall(text):
        element = NUMBERS.get(symbol.upper())
        if element is None:
            return {}
        counts[element] = counts.get(element, 0) + float(count or 1)
    return counts


def _sites(tags: CifTags, system: str, elements: frozenset[int]) -> Sites:
    """`system` is "fract" or "cartn", and `elements` are those of the formula."""
    x_tag = tags.spelling.get(f"_atom_site_{system}_x", "_")
    require_size(len(tags.block.find_values(x_tag)))
    labels = tags.column("_atom_site_label", "_atom_site_type_symbol")

    columns = []
    for axis in "xyz":
        tag = f"_atom_site_{system}_{axis}"
        values = tags.numbers(tag)
        if not labels or len(values) != len(labels) or not np.isfinite(values).all():
            raise InputError(f"a label or a value of {tag} is missing or NaN")
        columns.append(values)
    for label, occupancy in zip(labels, tags.numbers("_atom_site_occupancy"), strict=False):
        if occupancy < FULLY_OCCUPIED:
            raise InputError(f"site {label} is partly occupied; keep one ordered structure")

    symbols = tags.column("_atom_site_type_symbol") or [""] * len(labels)
    z = []
    for label, symbol in zip(labels, symbols, strict=False):
        if symbol:
            z.append(atomic_number(symbol.title()))
        elif label in AMBIGUOUS:  # a label names a site even without a number: CA may be a carbon
            z.append(atomic_number(f"{label}1", elements))
        else:
            z.append(atomic_number(label, elements))
    return Sites(labels, np.array(z), np.column_stack(columns))
