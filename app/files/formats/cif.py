"""Crystallographic CIF and macromolecular mmCIF, through gemmi."""

from collections.abc import Iterable, Iterator

import gemmi
import numpy as np

from app.errors import InputError
from app.files.formats.pdb import frames_of
from app.files.frame import Frame
from app.geometry.graph import Graph

TOLERANCE = 0.01  # Å; four decimals of a fractional coordinate, in a cell of up to 50 Å


def read(text: Iterable[str]) -> Iterator[Frame]:
    try:
        document = gemmi.cif.read_string("".join(text))
    except (RuntimeError, ValueError) as error:
        raise InputError(f"the CIF syntax is broken or truncated ({error})") from error
    for block in document:
        if block.find_values("_atom_site.Cartn_x"):
            yield from frames_of(gemmi.make_structure_from_block(block))
        elif block.find_values("_atom_site_fract_x"):
            yield _crystal(block)


def _crystal(block: gemmi.cif.Block) -> Frame:
    crystal = gemmi.make_small_structure_from_block(block)
    if not crystal.cell.is_crystal():
        raise InputError("the cell's lengths or angles are missing")
    if crystal.spacegroup is None and not crystal.symops and crystal.spacegroup_hm:
        raise InputError(f"unknown space group {crystal.spacegroup_hm!r}")
    for axis in "xyz":
        values = [gemmi.cif.as_number(v) for v in block.find_values(f"_atom_site_fract_{axis}")]
        if not values or not np.isfinite(values).all():
            raise InputError(f"a value of _atom_site_fract_{axis} is missing or NaN")
    for site in crystal.sites:
        if not site.element.atomic_number:
            raise InputError(f"unknown element for site {site.label}")
        if site.occ < 0.99:
            raise InputError(f"site {site.label} is partly occupied; keep one ordered structure")
    sites = crystal.get_all_unit_cell_sites()
    lattice = np.array(crystal.cell.orth.mat).T
    pos = np.array([site.fract.tolist() for site in sites]) @ lattice
    z = [site.element.atomic_number for site in sites]
    return Frame(Graph.from_arrays(z, pos, lattice=lattice), TOLERANCE)
