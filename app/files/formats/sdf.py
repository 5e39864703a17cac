"""MOL and SDF, V2000 and V3000, through RDKit."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.formats.typed import as_typed
from app.files.frame import Frame, Unparsed
from app.files.keys import find
from app.files.precision import tolerance_for
from app.files.source import SourceFile, write_records
from app.geometry.graph import Graph, require_size

DECIMALS = 4  # of its coordinates, in Å
HEADER_LINES = 3  # a title, the program that wrote it, and a comment
SINGLET = "1"  # as the value of RAD

write = write_records


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each molecule. Its data items are its labels."""
    for lines in _molecule_lines(source.lines()):
        # The header's lines may be blank, so a stray or lost blank line would shift the rest.
        start = _line_of_counts(lines)
        padded = [""] * HEADER_LINES + lines[:start]
        header = [line.strip("\n") for line in padded[-HEADER_LINES:]]
        body = "".join(lines[start:]).rstrip()
        yield Unparsed(_frame, (header, body), len(body))


def records(source: SourceFile) -> Iterator[str]:
    """Yield the text of each molecule, with the line that ends it in an SDF."""
    for lines in _molecule_lines(source.lines()):
        yield "".join(lines).rstrip(" \n") + "\n\n$$$$\n"


def _molecule_lines(all_lines: Iterable[str]) -> Iterator[list[str]]:
    lines: list[str] = []
    for line in all_lines:
        if line.startswith("$$$$"):
            yield lines
            lines = []
        else:
            lines.append(line)
    if "".join(lines).strip():
        yield lines


def _line_of_counts(lines: list[str]) -> int:
    for number, line in enumerate(lines):
        if line.rstrip().endswith(("V2000", "V3000")):
            return number
    return HEADER_LINES


def _frame(header: list[str], body: str) -> Frame:
    title, program, comment = header
    molecule = _molecule(body)
    atoms = list(molecule.GetAtoms())
    z = [atomic_number(atom.GetSymbol()) for atom in atoms]
    graph = Graph.from_arrays(z, molecule.GetConformer().GetPositions())
    _require_three_dimensions(molecule, graph, program)

    properties: dict[str, Any] = {}
    if title.strip():
        properties["title"] = title.strip()
    if comment.strip():
        properties["comment"] = comment.strip()
    for key in molecule.GetPropNames():
        text = _from_rdkit(molecule.GetProp(key)).strip()
        properties[_from_rdkit(key)] = as_typed(key, text)

    charges = np.array([atom.GetFormalCharge() for atom in atoms])
    if charges.sum() and not find(properties, "charge"):
        properties["charge"] = int(charges.sum())
    unpaired = sum(atom.GetNumRadicalElectrons() for atom in atoms) - 2 * _count_singlets(body)
    if unpaired and not find(properties, "multiplicity"):
        properties["multiplicity"] = unpaired + 1
    bonds = []
    for bond in molecule.GetBonds():
        bonds.append([bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondTypeAsDouble()])
    if bonds:
        properties.setdefault("bonds", bonds)

    arrays = {}
    if charges.any():
        arrays["formal_charges"] = charges
    isotopes = np.array([atom.GetIsotope() for atom in atoms])
    if isotopes.any():
        arrays["isotopes"] = isotopes
    return Frame(graph, tolerance_for(DECIMALS), properties, arrays)


def _molecule(body: str) -> Any:
    """RDKit's molecule, from a record without its header."""
    from rdkit import Chem, rdBase

    counts = re.search(r"V30\s+COUNTS\s+(\d{1,18})", body)
    if counts:
        require_size(int(counts[1]))
    supplier = Chem.SDMolSupplier()
    with rdBase.BlockLogs():
        supplier.SetData(f"\n\n\n{_for_rdkit(body)}\n\n$$$$\n", sanitize=False, removeHs=False)
        molecule = next(supplier, None)
    if molecule is None or not molecule.GetNumConformers():
        raise InputError(
            "RDKit cannot read the record; it is truncated, names an unknown element, "
            "or has a bad number or shifted columns"
        )
    return molecule


def _for_rdkit(text: str) -> str:
    """One character for each of the file's bytes, since RDKit refuses those that are no UTF-8."""
    return text.encode(errors="surrogateescape").decode("latin-1")


def _from_rdkit(text: str) -> str:
    """The reverse of `_for_rdkit`."""
    return text.encode("latin-1").decode(errors="surrogateescape")


def _count_singlets(body: str) -> int:
    """The atoms with RAD=1. RDKit counts their two electrons as it does a triplet's."""
    table = body.partition("M  END")[0]
    radicals = re.findall(r"\bRAD=(\d)", table)  # V3000
    for row in re.findall(r"(?m)^M  RAD(.*)", table):  # V2000: a count, then atoms and values
        radicals += row.split()[2::2]
    return radicals.count(SINGLET)


def _require_three_dimensions(molecule: Any, graph: Graph, program_line: str) -> None:
    """A flat molecule can be real. A drawing says 2D, or flattens a tetrahedral carbon."""
    if len(graph) == 1 or graph.pos[:, 2].any():
        return
    molecule.UpdatePropertyCache(strict=False)
    carbons = [atom for atom in molecule.GetAtoms() if atom.GetAtomicNum() == 6]
    has_tetrahedral_carbon = any(carbon.GetTotalDegree() > 3 for carbon in carbons)
    if "2D" in program_line.upper() or has_tetrahedral_carbon or not graph.pos.any():
        raise InputError(
            "it is a 2D drawing, whose distances are not the molecule's; give it 3D coordinates "
            "first, as with obabel --gen3d"
        )
