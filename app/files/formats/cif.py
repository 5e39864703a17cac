"""Crystallographic CIF and macromolecular mmCIF. gemmi parses them, and knows the space groups."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import gemmi
import numpy as np
from scipy.spatial import cKDTree

from app.errors import InputError
from app.files.formats.elements import AMBIGUOUS, NUMBERS, atomic_number
from app.files.formats.pdb import frames_of
from app.files.formats.space_group import Statements, Symmetry, symmetries
from app.files.frame import Frame, Unparsed, parsed
from app.files.source import Source
from app.geometry.graph import MAX_NODES, Array, Graph, lengths, require_size
from app.geometry.lattice import fractional

TOLERANCE = 0.01  # Å; four decimals of a fractional coordinate, in a cell of up to 50 Å
OWN_IMAGE = 0.4  # Å; a site this close to its image lies on a special position
SAME_SITE = 0.1  # Å
CELL = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")


def read(source: Source) -> Iterator[Unparsed]:
    for text in _blocks(source.lines()):
        tags = set(re.findall(r"(?m)^[^#\n]*?(_atom_site[._](?:fract|cartn)_x)\s", text.lower()))
        if "_atom_site.cartn_x" in tags:
            yield from map(parsed, frames_of(gemmi.make_structure_from_block(_parsed(text))))
        elif tags:
            yield Unparsed(_crystal, (text,), len(text))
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
        return next(iter(gemmi.cif.read_string(text)), None)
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


@dataclass(frozen=True)
class Sites:
    labels: list[str]
    z: Array
    fractions: Array  # of the cell, or in Å if there is none


def _crystal(text: str) -> Frame:
    tags = Tags(_parsed(text))
    sizes = np.concatenate([tags.numbers(f"_cell_{name}")[:1] for name in CELL])
    is_cartesian = "_atom_site_fract_x" not in tags.spelling
    formula = _formula(tags.value("_chemical_formula_sum") or "")
    sites = _sites(tags, "cartn" if is_cartesian else "fract", frozenset(formula))
    energies = {name[1:]: tags.numbers(name) for name in tags.spelling if "energy" in name}
    labels = {name: float(value[0]) for name, value in energies.items() if len(value) == 1}
    if is_cartesian and not len(sizes):
        return Frame(Graph.from_arrays(sites.z, sites.fractions), TOLERANCE, labels)
    lattice = _lattice(sizes)
    if is_cartesian:
        sites = Sites(sites.labels, sites.z, sites.fractions @ np.linalg.inv(lattice))
    candidates = symmetries(_statements(tags), lattice)
    units = next(iter(tags.numbers("_cell_formula_units_z")), np.nan)
    symmetry, z, pos = _only_reading(candidates, sites, lattice, formula, units)
    notes = [symmetry.note] if symmetry.note else []
    if formula and not _agrees(z, formula, units):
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


def _only_reading(
    candidates: list[Symmetry],
    sites: Sites,
    lattice: Array,
    formula: dict[int, float],
    units: float,
) -> tuple[Symmetry, Array, Array]:
    readings, failures = [], []
    for symmetry in candidates:
        try:
            readings.append((symmetry, *_expanded(sites, symmetry, lattice)))
        except InputError as error:
            failures.append(error)
    if not readings:
        raise failures[0]
    readings = [one for one in readings if _agrees(one[1], formula, units)] or readings
    first, *others = readings
    for other in others:
        if (
            len(other[1]) != len(first[1])
            or _nearest(first[2], other[2], lattice).max() > SAME_SITE
        ):
            raise InputError(
                f"the sites give {len(first[1])} atoms under {first[0].name}, and {len(other[1])} "
                f"under {other[0].name}, and no formula settles which is meant. State the origin "
                "in _space_group_IT_coordinate_system_code, or list all the symmetry operations"
            )
    return first


def _agrees(z: Array, formula: dict[int, float], units: float) -> bool:
    """Hydrogen is left out, as many files have it in the formula alone."""
    found = Counter(z[z > 1].tolist())
    if not found or found.keys() != formula.keys() - {1}:
        return bool(formula) and not found
    multiples = np.array([count / (formula[element] or np.nan) for element, count in found.items()])
    return np.allclose(multiples, units if units > 0 else multiples[0], rtol=0.02)


def _expanded(sites: Sites, symmetry: Symmetry, lattice: Array) -> tuple[Array, Array]:
    """All atoms of the cell, each once."""
    operations = symmetry.operations
    if len(sites.z) * len(operations) > 50 * MAX_NODES:
        require_size(len(sites.z) * len(operations))
    images = np.einsum("oij,sj->soi", operations[:, :3, :3], sites.fractions) + operations[:, :3, 3]
    kept = np.ones(images.shape[:2], bool)
    for later in range(1, len(operations)):
        steps = images[:, :later] - images[:, later, None]
        kept[:, later] = lengths((steps - steps.round()) @ lattice).min(axis=1) > OWN_IMAGE
    site, pos = np.nonzero(kept)[0], (images[kept] % 1) @ lattice
    require_size(len(site))
    tree = _tree(pos, lattice)
    first = np.array([min(near) for near in tree.query_ball_point(tree.data, SAME_SITE)])
    for atom in np.flatnonzero(sites.z[site] != sites.z[site[first]])[:1]:
        one, other = (sites.labels[site[index]] for index in (first[atom], atom))
        raise InputError(f"{one} and {other} share a site; keep one ordered structure")
    is_first = first == np.arange(len(first))
    return sites.z[site[is_first]], pos[is_first]


def _nearest(pos: Array, others: Array, lattice: Array) -> Array:
    return _tree(pos, lattice).query(_tree(others, lattice).data)[0]


def _tree(pos: Array, lattice: Array) -> cKDTree:
    """Along the cell's axes, which is near enough to find atoms that coincide."""
    sides = lengths(lattice)
    return cKDTree(fractional(pos, lattice) % 1 % 1 * sides % sides, boxsize=sides)
