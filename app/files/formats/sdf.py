"""MOL and SDF, V2000 and V3000, through RDKit."""

from collections.abc import Iterable, Iterator

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.frame import Frame, tolerance_for
from app.geometry.graph import Graph


def read(text: Iterable[str]) -> Iterator[Frame]:
    try:
        from rdkit import Chem, rdBase
    except ImportError as error:
        raise InputError("reading MOL and SDF files needs RDKit (pip install rdkit)") from error

    for record in _records(text):
        supplier = Chem.SDMolSupplier()
        with rdBase.BlockLogs():
            supplier.SetData(record, sanitize=False, removeHs=False)
            molecule = next(supplier, None)
        if molecule is None or not molecule.GetNumConformers():
            raise InputError(
                "RDKit cannot read the record; it is truncated, names an unknown element, "
                "or has a bad number or shifted columns"
            )
        z = [atomic_number(atom.GetSymbol()) for atom in molecule.GetAtoms()]
        graph = Graph.from_arrays(z, molecule.GetConformer().GetPositions())
        yield Frame(graph, tolerance_for(4), molecule.GetPropsAsDict())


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
