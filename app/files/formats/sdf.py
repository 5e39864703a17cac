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
from app.files.source import Source, write_records
from app.geometry.graph import Graph, require_size

write = write_records


def records(source: Source) -> Iterator[str]:
    return ("".join(lines).rstrip(" \n") + "\n\n$$$$\n" for lines in _records(source.lines()))


def read(source: Source) -> Iterator[Unparsed]:
    for record in _records(source.lines()):
        # The three header lines may be blank, so a stray or lost blank line would shift the rest.
        is_counts = (line.rstrip().endswith(("V2000", "V3000")) for line in record)
        counts = next((i for i, found in enumerate(is_counts) if found), 3)
        header = [line.strip("\n") for line in ["", "", "", *record[:counts]][-3:]]
        body = "".join(record[counts:]).rstrip()
        yield Unparsed(_frame, (header, body), len(body))


def _records(text: Iterable[str]) -> Iterator[list[str]]:
    record: list[str] = []
    for line in text:
        if line.startswith("$$$$"):
            yield record
            record = []
        else:
            record.append(line)
    if "".join(record).strip():
        yield record


def _frame(header: list[str], body: str) -> Frame:
    molecule = _molecule(body)
    atoms = list(molecule.GetAtoms())
    z = [atomic_number(atom.GetSymbol()) for atom in atoms]
    graph = Graph.from_arrays(z, molecule.GetConformer().GetPositions())
    _require_three_dimensions(molecule, graph, program_line=header[1])
    named = zip(("title", "comment"), header[::2], strict=True)
    properties: dict[str, Any] = {key: line.strip() for key, line in named if line.strip()}
    for key in molecule.GetPropNames():
        properties[_own(key)] = as_typed(key, _own(molecule.GetProp(key)).strip())
    charges = np.array([atom.GetFormalCharge() for atom in atoms])
    unpaired = sum(atom.GetNumRadicalElectrons() for atom in atoms) - 2 * _singlets(body)
    if charges.sum() and not find(properties, "charge"):
        properties["charge"] = int(charges.sum())
    if unpaired and not find(properties, "multiplicity"):
        properties["multiplicity"] = unpaired + 1
    if bonds := molecule.GetBonds():
        rows = [[b.GetBeginAtomIdx(), b.GetEndAtomIdx(), b.GetBondTypeAsDouble()] for b in bonds]
        properties.setdefault("bonds", rows)
    arrays = {"formal_charges": charges} if charges.any() else {}
    if any(isotopes := [atom.GetIsotope() for atom in atoms]):
        arrays["isotopes"] = np.array(isotopes)
    return Frame(graph, tolerance_for(4), properties, arrays)


def _molecule(body: str) -> Any:
    from rdkit import Chem, rdBase

    if counts := re.search(r"V30\s+COUNTS\s+(\d{1,18})", body):
        require_size(int(counts[1]))
    supplier = Chem.SDMolSupplier()
    text = body.encode(errors="surrogateescape").decode("latin-1")  # a character for any byte
    with rdBase.BlockLogs():
        supplier.SetData(f"\n\n\n{text}\n\n$$$$\n", sanitize=False, removeHs=False)
        molecule = next(supplier, None)
    if molecule is None or not molecule.GetNumConformers():
        raise InputError(
            "RDKit cannot read the record; it is truncated, names an unknown element, "
            "or has a bad number or shifted columns"
        )
    return molecule


def _own(text: str) -> str:
    """A text from RDKit, back in the file's own bytes."""
    return text.encode("latin-1").decode(errors="surrogateescape")


def _singlets(body: str) -> int:
    """The atoms with RAD=1. RDKit counts their two electrons as it does a triplet's."""
    table = body.partition("M  END")[0]
    listed = [kind for row in re.findall(r"(?m)^M  RAD(.*)", table) for kind in row.split()[2::2]]
    return [*listed, *re.findall(r"\bRAD=(\d)", table)].count("1")


def _require_three_dimensions(molecule: Any, graph: Graph, program_line: str) -> None:
    """A flat molecule can be real. A drawing says 2D, or flattens a tetrahedral carbon."""
    if len(graph) == 1 or graph.pos[:, 2].any():
        return
    molecule.UpdatePropertyCache(strict=False)
    is_tetrahedral = (a.GetAtomicNum() == 6 and a.GetTotalDegree() > 3 for a in molecule.GetAtoms())
    if "2D" in program_line.upper() or any(is_tetrahedral) or not graph.pos.any():
        raise InputError(
            "it is a 2D drawing, whose distances are not the molecule's; give it 3D coordinates "
            "first, as with obabel --gen3d"
        )
