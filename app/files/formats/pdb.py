"""PDB through gemmi, which knows that CA is a carbon when the element column is missing."""

import re
from collections.abc import Iterable, Iterator

import gemmi
import numpy as np

from app.errors import InputError, one_line
from app.files.frame import Frame, tolerance_for
from app.geometry.graph import Graph

END = re.compile(r"^END[ \t]*$", re.MULTILINE | re.IGNORECASE)
ATOM = re.compile(r"\W*(ATOM|HETATM)", re.IGNORECASE)
COORDINATE = re.compile(r" *[+-]?\d*\.\d+ *")


def read(text: Iterable[str]) -> Iterator[Frame]:
    # gemmi stops at END, with which some programs separate frames.
    for part in END.split("".join(map(_checked, text))):
        try:
            structure = gemmi.read_pdb_string(part)
        except (RuntimeError, ValueError) as error:
            raise InputError(one_line(error)) from error
        yield from frames_of(structure)


def frames_of(structure: gemmi.Structure) -> Iterator[Frame]:
    """One frame a model. Only a P 1 cell is periodic: any other holds more than the file lists."""
    periodic = structure.cell.is_crystal() and structure.spacegroup_hm.strip() in ("P 1", "P1")
    lattice = np.array(structure.cell.orth.mat).T if periodic else ()
    for model in structure:
        atoms = _atoms(model)
        for atom in atoms:
            if not atom.element.atomic_number:
                raise InputError(f"unknown element for atom {atom.serial} ({atom.name})")
        if atoms:
            z = [atom.element.atomic_number for atom in atoms]
            graph = Graph.from_arrays(z, [atom.pos.tolist() for atom in atoms], lattice=lattice)
            yield Frame(graph, tolerance_for(3))


def _atoms(model: gemmi.Model) -> list[gemmi.Atom]:
    """Each residue in its first conformation. gemmi's own filter also drops repeated names."""
    first: dict[tuple[str, str], str] = {}
    atoms = [
        site.atom
        for site in model.all()
        if not site.atom.has_altloc()
        or first.setdefault((site.chain.name, str(site.residue.seqid)), site.atom.altloc)
        == site.atom.altloc
    ]
    # gemmi moves hydrogens that are listed last to their residues.
    numbered = len({atom.serial for atom in atoms}) == len(atoms)
    return sorted(atoms, key=lambda atom: atom.serial) if numbered else atoms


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
