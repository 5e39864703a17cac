"""DeePMD's systems: folders of arrays with a row for each frame, in eV and Å."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from app.errors import InputError
from app.files.formats.deepmd_files import (
    OF_A_FRAME,
    OF_EACH_ATOM,
    PER_ATOM,
    arrays_with_rows,
    loaded,
    set_folders,
)
from app.files.formats.elements import ASK_FOR_ELEMENTS, atomic_number, named_types
from app.files.frame import BYTES_AN_ATOM, Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_fields
from app.files.precision import tolerance_of_array
from app.files.source import SourceFile
from app.geometry.graph import Array
from app.stored import Json

# These may be given for only some types of atom. By the end of the name, the numbers of an atom.
OF_SOME_ATOMS = {"dipole": 3, "polarizability": 9, "spin": 3, "force_mag": 3}


@dataclass(frozen=True)
class DeepmdSystem:
    """What the frames of a system share.

    Attributes:
        types: The type of each atom `[atoms]`, counted from 0.
        names: Those of the types, if it has a `type_map.raw`.
        is_periodic: Whether it lacks a file named `nopbc`.
        formal_charges: `[atoms]`, if it has them.
    """

    types: Array
    names: list[str]
    is_periodic: bool
    formal_charges: Array | None


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield the frames of one system, set by set."""
    system = _system(source.path)
    for folder in set_folders(source.path):
        by_file = arrays_with_rows(folder, source.path)
        arrays = {file.stem: values for file, values in by_file.items()}
        if system.is_periodic and "box" not in arrays:
            raise InputError(f"{folder} has no box, and the system no file named nopbc")
        for number in range(len(arrays["coord"])):
            row = {name: np.array(values[number]) for name, values in arrays.items()}
            yield Unparsed(_frame, (row, system, source.hints), BYTES_AN_ATOM * len(system.types))


def _system(folder: Path) -> DeepmdSystem:
    types = loaded(folder / "type.raw").ravel()
    names = []
    if (folder / "type_map.raw").exists():
        names = "".join(SourceFile(folder / "type_map.raw").lines()).split()
    charges = None
    if (folder / "formal_charges.raw").exists():
        listed = loaded(folder / "formal_charges.raw").ravel()
        if len(listed) == len(types):
            charges = listed
    is_periodic = not (folder / "nopbc").exists()
    return DeepmdSystem(types, names, is_periodic, charges)


def _frame(row: dict[str, Array], system: DeepmdSystem, hints: Hints) -> Frame:
    _require_sizes(row, len(system.types))
    row = dict(row)
    types = row.pop("real_atom_types", system.types).ravel().astype(int)
    is_real = types >= 0  # a mixed system pads its frames
    pos = row.pop("coord").reshape(-1, 3)[is_real]
    cell = row.pop("box", None)
    z, used_hints = _elements(types[is_real], system.names, hints)
    fields: Json = {"z": z, "pos": pos}
    if system.is_periodic:
        fields["cell"] = cell
    frame = from_fields(fields)

    properties, arrays = _labels(row, is_real)
    if system.formal_charges is not None:
        arrays["formal_charges"] = system.formal_charges[is_real]
        properties.setdefault("charge", float(arrays["formal_charges"].sum()))
    tolerance = tolerance_of_array(pos)
    return replace(
        frame, tolerance=tolerance, properties=properties, arrays=arrays, hints=used_hints
    )


def _require_sizes(row: dict[str, Array], atoms: int) -> None:
    sizes = OF_A_FRAME | {name: width * atoms for name, width in OF_EACH_ATOM.items()}
    for name, size in sizes.items():
        if name in row and row[name].size != size:
            raise InputError(f"its {name} has {row[name].size} numbers, and should have {size}")


def _labels(row: dict[str, Array], is_real: Array) -> tuple[Json, dict[str, Array]]:
    """The values of the whole frame, and those of its atoms without the padding."""
    atoms = len(is_real)
    properties: Json = {}
    arrays = {}
    for name, values in row.items():
        if _is_on_every_atom(name, values.size, atoms):
            key = "forces" if name == "force" else name
            arrays[key] = values.reshape(atoms, -1)[is_real].astype(float)
        elif values.size == 1:
            properties[name] = values.item()
        elif name == "virial":
            properties[name] = values.reshape(3, 3)
        else:
            properties[name] = values.ravel()
    return properties, arrays


def _is_on_every_atom(name: str, size: int, atoms: int) -> bool:
    if not name.startswith(PER_ATOM) or size == 0 or size % atoms:
        return False
    if name == "spin" and size == atoms and atoms > 1:  # collinear
        return True
    for ending, width in OF_SOME_ATOMS.items():
        if name.endswith(ending):
            return size == width * atoms
    return True


def _elements(types: Array, names: list[str], hints: Hints) -> tuple[Array, list[str]]:
    """The atomic numbers, and the hints that this took: `--elements`, if the names are none."""
    if not len(types):
        raise InputError("it has no atoms")
    if types.max() >= len(names):
        return named_types(types, hints, first=0), ["elements"]
    numbers = np.zeros(len(names), int)
    try:
        for atom_type in np.unique(types):
            numbers[atom_type] = atomic_number(names[atom_type])
    except InputError as error:
        if not hints.elements:
            raise InputError(f"in type_map.raw, {error}; {ASK_FOR_ELEMENTS}") from error
        return named_types(types, hints, first=0), ["elements"]
    return numbers[types], []
