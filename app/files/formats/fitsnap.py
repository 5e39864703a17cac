"""FitSNAP's JSON: a comment line, and a `Dataset` that states its units and lists its `Data`."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile

import numpy as np

from app.errors import InputError
from app.files.conversion import in_angstrom
from app.files.formats.elements import atomic_number, named_types
from app.files.formats.json_values import with_labels
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_fields
from app.files.precision import decimals_in, tolerance_for
from app.files.source import Source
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


def read(source: Source) -> Iterator[Unparsed]:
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
        yield Unparsed(_frame, (entry, styles, source.hints), 5_000)


def _frame(entry: Json, styles: Json, hints: Hints) -> Frame:
    length = length_unit(_style("Positions", styles))
    try:
        types = list(entry["AtomTypes"])
        pos = np.array(entry["Positions"], float)
        cell = np.array(entry["Lattice"], float) * length_unit(_style("Lattice", styles)) / length
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError("it needs AtomTypes, and numbers for Positions and Lattice") from error
    if entry.get("NumAtoms", len(types)) != len(types):
        raise InputError(f"it lists {len(types)} atoms, which is not its NumAtoms")

    are_numbered = all(isinstance(kind, int) for kind in types)
    z = named_types(types, hints) if are_numbered else [atomic_number(str(kind)) for kind in types]
    frame = from_fields({"z": z, "pos": pos, "cell": cell})
    labels = {key.lower(): value for key, value in entry.items() if key not in GEOMETRY}
    frame = _with_spin_vectors(with_labels(frame, labels))
    decimals = decimals_in(pos)
    frame = replace(
        frame,
        tolerance=tolerance_for(decimals if decimals >= 3 else 8),
        units=_units(styles),
        hints=["elements"] if are_numbered else [],
    )
    return in_angstrom(_without_placeholder(frame), length)


def _style(name: str, styles: Json) -> str:
    style = str(styles.get(name, "metal")).lower()
    return METAL[name] if style == "metal" else OUR_SPELLING.get(style, style)


def _units(styles: Json) -> Units:
    """Its stress counts pressure as positive, as LAMMPS and VASP do."""
    return Units(
        energy=energy_unit(_style("Energy", styles)),
        forces=forces_unit(_style("Forces", styles)),
        stress=stress_unit(_style("Stress", styles)).flipped(),
        is_custom=not styles,
    )


def _with_spin_vectors(frame: Frame) -> Frame:
    """A row of `Spins` has the moment's size, and then its direction."""
    arrays = dict(frame.arrays)
    if np.shape(arrays.get("spins", ())) != (len(frame.graph), 4):
        return frame
    spins = arrays.pop("spins")
    return replace(frame, arrays=arrays | {"spin": spins[:, :1] * spins[:, 1:]})


def _without_placeholder(frame: Frame) -> Frame:
    properties: Json = dict(frame.properties)
    if np.any(properties.pop("stress", True)):
        return frame
    return replace(frame, properties=properties, notes=[NO_STRESS])
