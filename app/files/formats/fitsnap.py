"""FitSNAP's JSON: a comment line, and a `Dataset` that states its units and lists its `Data`."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile

import numpy as np

from app.errors import InputError
from app.files.conversion import in_angstrom
from app.files.formats.elements import atomic_number, named_types
from app.files.formats.json_values import BYTES_A_FRAME, with_labels
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_fields
from app.files.precision import tolerance_of_array
from app.files.source import SourceFile
from app.files.units import Units, energy_unit, forces_unit, length_unit, stress_unit
from app.stored import Json

# LAMMPS's "metal" units, which hold where a file states none.
METAL = {
    "Lattice": "angstrom",
    "Positions": "angstrom",
    "Energy": "eV",
    "Forces": "eV/A",
    "Stress": "bar",
}
OUR_SPELLING = {"eh_per_bohr_per_bohr_per_bohr": "hartree/bohr^3"}
GEOMETRY = ("NumAtoms", "AtomTypes", "Positions", "Lattice")
NO_STRESS = "Its Stress is all zeros, which FitSNAP's sets have in place of none, and is left out."


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield a frame for each entry of `Data`."""
    lines = dropwhile(lambda line: not line.lstrip().startswith("{"), source.lines())
    try:
        data_set = json.loads("".join(lines))["Dataset"]
        styles = {name: data_set[f"{name}Style"] for name in METAL if f"{name}Style" in data_set}
        entries = list(data_set["Data"])
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"the JSON is broken or truncated ({error})") from error
    except (KeyError, TypeError) as error:
        raise InputError('FitSNAP\'s JSON needs a "Dataset" with a list "Data"') from error
    for entry in entries:
        yield Unparsed(_frame, (entry, styles, source.hints), BYTES_A_FRAME)


def _frame(entry: Json, styles: Json, hints: Hints) -> Frame:
    """`styles` has the names of the units that the file states, under the keys of `METAL`."""
    unit = length_unit(_unit_name("Positions", styles))
    lattice_unit = length_unit(_unit_name("Lattice", styles))
    try:
        types = list(entry["AtomTypes"])
        pos = np.array(entry["Positions"], float)
        cell = np.array(entry["Lattice"], float) * lattice_unit / unit
    except (KeyError, TypeError, ValueError) as error:
        raise InputError("it needs AtomTypes, and numbers for Positions and Lattice") from error
    if entry.get("NumAtoms", len(types)) != len(types):
        raise InputError(f"it lists {len(types)} atoms, which is not its NumAtoms")

    if all(isinstance(atom_type, int) for atom_type in types):
        z = named_types(types, hints)
        used_hints = ["elements"]
    else:
        z = np.array([atomic_number(str(atom_type)) for atom_type in types])
        used_hints = []
    frame = from_fields({"z": z, "pos": pos, "cell": cell})
    labels = {key.lower(): value for key, value in entry.items() if key not in GEOMETRY}
    frame = with_labels(frame, labels)
    frame = _with_spin_vectors(frame)
    frame = _without_placeholder_stress(frame)
    tolerance = tolerance_of_array(pos)
    frame = replace(frame, tolerance=tolerance, units=_units(styles), hints=used_hints)
    return in_angstrom(frame, unit)


def _unit_name(quantity: str, styles: Json) -> str:
    style = str(styles.get(quantity, "metal")).lower()
    if style == "metal":
        return METAL[quantity]
    return OUR_SPELLING.get(style, style)


def _units(styles: Json) -> Units:
    """Its stress counts pressure as positive, as LAMMPS and VASP do."""
    return Units(
        energy=energy_unit(_unit_name("Energy", styles)),
        forces=forces_unit(_unit_name("Forces", styles)),
        stress=stress_unit(_unit_name("Stress", styles)).flipped(),
        is_custom=not styles,
    )


def _with_spin_vectors(frame: Frame) -> Frame:
    """A row of `Spins` has the moment's size, and then its direction."""
    arrays = dict(frame.arrays)
    if np.shape(arrays.get("spins", ())) != (len(frame.graph), 4):
        return frame
    spins = arrays.pop("spins")
    arrays["spin"] = spins[:, :1] * spins[:, 1:]
    return replace(frame, arrays=arrays)


def _without_placeholder_stress(frame: Frame) -> Frame:
    properties: Json = dict(frame.properties)
    if "stress" not in properties or np.any(properties["stress"]):
        return frame
    del properties["stress"]
    return replace(frame, properties=properties, notes=[NO_STRESS])
