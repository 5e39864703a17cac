"""PDB through gemmi, which knows that CA is a carbon when the element column is missing."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import gemmi
import numpy as np

from app.errors import InputError, one_line
from app.files.formats import ipi
from app.files.frame import BYTES_AN_ATOM, Frame, Unparsed
from app.files.hints import Hints
from app.files.precision import tolerance_for, with_lattice
from app.files.source import SourceFile
from app.geometry.graph import Array, Graph, require_size

DECIMALS = 3  # of the coordinates and of the cell's sides, in Å
ATOM = re.compile(r"\W*(ATOM|HETATM)", re.IGNORECASE)
COORDINATE = re.compile(r" *[+-]?\d*\.\d+ *")
COORDINATE_COLUMNS = (slice(30, 38), slice(38, 46), slice(46, 54))
PDBQT_CHARGE = re.compile(r" *[+-]?\d\.\d{3}")
PDBQT_CHARGE_COLUMNS = slice(68, 76)


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield a frame for each model. Some programs end each with END, where gemmi would stop."""
    atom_lines: list[str] = []
    cell_line = ""
    title = ""
    for line in chain(source.lines(), ["END"]):  # the added line ends the last model
        _require_readable(line)
        record = line[:6].strip().upper()
        if record in ("END", "ENDMDL", "MODEL"):
            if atom_lines:
                text = cell_line + "".join(atom_lines)
                weight = BYTES_AN_ATOM * len(atom_lines)
                yield Unparsed(_frame, (text, title.strip(), source.hints), weight)
            atom_lines = []
        elif record == "CRYST1":
            cell_line = line
        elif record == "TITLE":
            is_continued = line[6:10].strip().isdecimal()
            title = f"{title} {line[10:].strip()}" if is_continued else line[6:].strip()
            ipi.require_positions(title)
        elif ATOM.match(line):
            atom_lines.append(line)
            require_size(len(atom_lines))


def frames_of(structure: gemmi.Structure) -> Iterator[Frame]:
    """Yield a frame for each model of a PDB or an mmCIF.

    Only a P 1 cell is periodic: any other holds more atoms than the file lists.
    """
    lattice = np.empty((0, 3))
    if structure.cell.is_crystal() and structure.spacegroup_hm.strip() in ("P 1", "P1"):
        lattice = np.array(structure.cell.orth.mat).T
    for model in structure:
        sites = _sites(model)
        if sites:
            yield _frame_of_sites(sites, lattice)


def _frame(text: str, title: str, hints: Hints) -> Frame:
    as_ascii = text.encode("ascii", "replace").decode()  # so that each character is one column
    try:
        frame = next(frames_of(gemmi.read_pdb_string(as_ascii)))
    except InputError:
        raise
    except (RuntimeError, ValueError, StopIteration) as error:
        raise InputError(one_line(error) or "the atom lines cannot be read") from error
    if title:
        frame = replace(frame, properties={**frame.properties, "title": title})
    if ipi.states_units(title):
        return ipi.with_its_cell(frame, title, hints)
    return frame


def _frame_of_sites(sites: list[gemmi.CRA], lattice: Array) -> Frame:
    """A site is gemmi's chain, residue and atom."""
    atoms = [site.atom for site in sites]
    for atom in atoms:
        if not atom.element.atomic_number:
            raise InputError(f"unknown element for atom {atom.serial} ({atom.name})")
    z = [atom.element.atomic_number for atom in atoms]
    pos = [atom.pos.tolist() for atom in atoms]
    graph = Graph.from_arrays(z, pos, lattice=lattice)
    tolerance = with_lattice(tolerance_for(DECIMALS), graph.pos, graph.lattice, 10.0**-DECIMALS)

    properties = {}
    charge = sum(atom.charge for atom in atoms)
    if charge:
        properties["charge"] = charge
    arrays = {  # under ASE's names, where it has them
        "atomtypes": np.array([atom.name for atom in atoms]),
        "residuenames": np.array([site.residue.name for site in sites]),
        "residuenumbers": np.array([site.residue.seqid.num or 0 for site in sites]),
        "chains": np.array([site.chain.name for site in sites]),
        "occupancy": np.array([round(atom.occ, 3) for atom in atoms]),
        "bfactor": np.array([round(atom.b_iso, 3) for atom in atoms]),
        "formal_charges": np.array([atom.charge for atom in atoms]),
    }
    return Frame(graph, tolerance, properties, arrays)


def _sites(model: gemmi.Model) -> list[gemmi.CRA]:
    """Each residue in its first conformation. gemmi's own filter also drops repeated names."""
    first_conformation: dict[tuple[str, str], str] = {}  # by residue
    sites = []
    for site in model.all():
        if site.atom.has_altloc():
            residue = (site.chain.name, str(site.residue.seqid))
            first_conformation.setdefault(residue, site.atom.altloc)
            if site.atom.altloc != first_conformation[residue]:
                continue
        sites.append(site)
    # gemmi moves hydrogens that are listed last to their residues.
    serial_numbers = {site.atom.serial for site in sites}
    if len(serial_numbers) == len(sites):
        sites.sort(key=lambda site: site.atom.serial)
    return sites


def _require_readable(line: str) -> None:
    """Refuse the atom lines that gemmi would skip or misread."""
    if "\0" in line:
        raise InputError("the file has NUL bytes; save it as UTF-8 text")
    if "\x1b" in line:  # before ATOM, it would hide that atom
        raise InputError("the file has a terminal's colour codes; save it as plain text")
    if not ATOM.match(line):
        return
    atom = " ".join(line.split()[:3])
    has_coordinates = all(COORDINATE.fullmatch(line[columns]) for columns in COORDINATE_COLUMNS)
    if not line[0].isalpha() or "\t" in line.rstrip() or not has_coordinates:
        raise InputError(
            f"{atom!r} needs three numbers in columns 31 to 54; the line is truncated, "
            "or has NaN, tabs or shifted columns"
        )
    if PDBQT_CHARGE.fullmatch(line[PDBQT_CHARGE_COLUMNS]):
        raise InputError(
            f"{atom!r} has PDBQT columns (a charge and an AutoDock type in place of the "
            "element); convert the file to PDB"
        )
