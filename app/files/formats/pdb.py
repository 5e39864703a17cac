"""PDB through gemmi, which knows that CA is a carbon when the element column is missing."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

import gemmi
import numpy as np

from app.errors import InputError, one_line
from app.files.formats import ipi
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.precision import tolerance_for, with_lattice
from app.files.source import Source
from app.geometry.graph import Graph, require_size

ATOM = re.compile(r"\W*(ATOM|HETATM)", re.IGNORECASE)
COORDINATE = re.compile(r" *[+-]?\d*\.\d+ *")
COLUMNS: dict[str, Callable[[gemmi.CRA], object]] = {  # under ASE's names, where it has them
    "atomtypes": lambda site: site.atom.name,
    "residuenames": lambda site: site.residue.name,
    "residuenumbers": lambda site: site.residue.seqid.num or 0,
    "chains": lambda site: site.chain.name,
    "occupancy": lambda site: round(site.atom.occ, 3),
    "bfactor": lambda site: round(site.atom.b_iso, 3),
    "formal_charges": lambda site: site.atom.charge,
}


def read(source: Source) -> Iterator[Unparsed]:
    """A model at a time. Some programs end each with END, where gemmi would stop."""
    part: list[str] = []
    cell, title = "", ""
    for line in chain(map(_checked, source.lines()), ["END"]):
        record = line[:6].strip().upper()
        if record in ("END", "ENDMDL", "MODEL"):
            if part:
                arguments = "".join([cell, *part]), title.strip(), source.hints
                yield Unparsed(_frame, arguments, 80 * len(part))
            part = []
        elif record == "CRYST1":
            cell = line
        elif record == "TITLE":
            is_continued = line[6:10].strip().isdecimal()
            title = f"{title} {line[10:].strip()}" if is_continued else line[6:].strip()
            ipi.require_positions(title)
        elif ATOM.match(line):
            part.append(line)
            require_size(len(part))


def _frame(text: str, title: str, hints: Hints) -> Frame:
    try:
        frame = next(frames_of(gemmi.read_pdb_string(text.encode("ascii", "replace").decode())))
    except InputError:
        raise
    except (RuntimeError, ValueError, StopIteration) as error:
        raise InputError(one_line(error) or "the atom lines cannot be read") from error
    if title:
        frame = replace(frame, properties={**frame.properties, "title": title})
    return ipi.with_its_cell(frame, title, hints) if ipi.states_units(title) else frame


def frames_of(structure: gemmi.Structure) -> Iterator[Frame]:
    """One frame a model. Only a P 1 cell is periodic: any other holds more than the file lists."""
    periodic = structure.cell.is_crystal() and structure.spacegroup_hm.strip() in ("P 1", "P1")
    lattice = np.array(structure.cell.orth.mat).T if periodic else ()
    for model in structure:
        sites = _sites(model)
        atoms = [site.atom for site in sites]
        for atom in atoms:
            if not atom.element.atomic_number:
                raise InputError(f"unknown element for atom {atom.serial} ({atom.name})")
        if atoms:
            z = [atom.element.atomic_number for atom in atoms]
            graph = Graph.from_arrays(z, [atom.pos.tolist() for atom in atoms], lattice=lattice)
            tolerance = with_lattice(tolerance_for(3), graph.pos, graph.lattice, step=1e-3)
            charge = sum(atom.charge for atom in atoms)
            arrays = {name: np.array(list(map(of, sites))) for name, of in COLUMNS.items()}
            yield Frame(graph, tolerance, {"charge": charge} if charge else {}, arrays)


def _sites(model: gemmi.Model) -> list[gemmi.CRA]:
    """Each residue in its first conformation. gemmi's own filter also drops repeated names."""
    first: dict[tuple[str, str], str] = {}
    sites = [
        site
        for site in model.all()
        if not site.atom.has_altloc()
        or first.setdefault((site.chain.name, str(site.residue.seqid)), site.atom.altloc)
        == site.atom.altloc
    ]
    # gemmi moves hydrogens that are listed last to their residues.
    numbered = len({site.atom.serial for site in sites}) == len(sites)
    return sorted(sites, key=lambda site: site.atom.serial) if numbered else sites


def _checked(line: str) -> str:
    """Refuse the atom lines that gemmi would skip or misread."""
    if "\0" in line:
        raise InputError("the file has NUL bytes; save it as UTF-8 text")
    if not ATOM.match(line):
        return line
    atom = " ".join(line.split()[:3])
    fields = [line[start : start + 8] for start in (30, 38, 46)]
    if not line[0].isalpha() or "\t" in line.rstrip() or not all(map(COORDINATE.fullmatch, fields)):
        raise InputError(
            f"{atom!r} needs three numbers in columns 31 to 54; the line is truncated, "
            "or has NaN, tabs or shifted columns"
        )
    if re.fullmatch(r" *[+-]?\d\.\d{3}", line[68:76]):
        raise InputError(
            f"{atom!r} has PDBQT columns (a charge and an AutoDock type in place of the "
            "element); convert the file to PDB"
        )
    return line
