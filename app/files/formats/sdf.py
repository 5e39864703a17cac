"""MOL and SDF, V2000 and V3000, through RDKit."""

import re
from collections.abc import Iterable, Iterator

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.frame import Frame, Unparsed
from app.files.labels import find
from app.files.precision import tolerance_for
from app.files.source import Source
from app.geometry.graph import Graph, require_size


def read(source: Source) -> Iterator[Unparsed]:
    return (Unparsed(_frame, (record,), len(record)) for record in _records(source.lines()))


def _frame(record: str) -> Frame:
    try:
        from rdkit import Chem, rdBase
    except ImportError as error:
        raise InputError("reading MOL and SDF files needs RDKit (pip install rdkit)") from error

    if counts := re.search(r"V30\s+COUNTS\s+(\d{1,18})", record):
        require_size(int(counts[1]))
    supplier = Chem.SDMolSupplier()
    with rdBase.BlockLogs():
        supplier.SetData(record, sanitize=False, removeHs=False)
        molecule = next(supplier, None)
    if molecule is None or not molecule.GetNumConformers():
        raise InputError(
            "RDKit cannot read the record; it is truncated, names an unknown element, "
            "or has a bad number or shifted columns"
        )
    atoms = list(molecule.GetAtoms())
    z = [atomic_number(atom.GetSymbol()) for atom in atoms]
    graph = Graph.from_arrays(z, molecule.GetConformer().GetPositions())
    properties = molecule.GetPropsAsDict()
    charge = sum(atom.GetFormalCharge() for atom in atoms)
    unpaired = sum(atom.GetNumRadicalElectrons() for atom in atoms)
    if charge and not find(properties, "charge"):
        properties["charge"] = charge
    if unpaired and not find(properties, "multiplicity"):
        properties["multiplicity"] = unpaired + 1
    return Frame(graph, tolerance_for(4), properties)


def _records(text: Iterable[str]) -> Iterator[str]:
    record: list[str] = []
    for line in text:
        if line.startswith("$$$$"):
            yield _with_three_header_lines(record)
            record = []
        else:
            record.append(line)
    if "".join(record).strip():
        yield _with_three_header_lines(record)


def _with_three_header_lines(record: list[str]) -> str:
    """The header lines may be blank, so a stray or lost blank line would shift the counts."""
    counts = (i for i, line in enumerate(record) if line.rstrip().endswith(("V2000", "V3000")))
    return "\n\n\n" + "".join(record[next(counts, 3) :]).rstrip() + "\n\n$$$$\n"
