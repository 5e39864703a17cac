"""Structures and molecules as pymatgen stores them, alone or among their labels.

They are read as data: pymatgen's own decoder imports whichever module a file names.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.formats.json_layouts import flat, is_structure, pruned, rows_of
from app.files.formats.json_values import as_array, as_json_text, with_labels
from app.files.formats.numbers import in_voigt_order
from app.files.frame import Frame, Unparsed
from app.files.in_memory import from_fields
from app.files.precision import DEFAULT_TOLERANCE
from app.files.source import Source, write_records
from app.files.units import UNSTATED, VASP_STRESS, Units
from app.geometry.graph import Array
from app.stored import Json

# The layouts that keep VASP's stress, in kbar with pressure as positive, by a key of each.
FROM_VASP = {
    "matpes_id",  # MatPES
    "uncorrected_total_energy",  # MPtrj and CHGNet
    "virial_stress",  # mlearn and maml, which also keep VASP's order
    "e_fr_energy",  # pymatgen's and atomate's ionic steps
}
# Of the properties of a site.
OUR_NAMES = {
    "charge": "initial_charges",
    "magmom": "initial_magmoms",
    "final_magmom": "magmoms",
    "selective_dynamics": "move_mask",
}


class Record(NamedTuple):
    document: Any  # a whole file, or a line of a `.jsonl`
    row: int


def read(source: Source) -> Iterator[Unparsed]:
    for document in _documents(source):
        for row, ids in rows_of(document):
            yield Unparsed(_frame, (row, ids), 5_000)


def records(source: Source) -> Iterator[Record]:
    for document in _documents(source):
        for row, _ in enumerate(rows_of(document)):
            yield Record(document, row)


def write(path: Path, kept: Iterable[Record]) -> None:
    """In the input's layout. The documents of several files become one list."""
    documents = _pruned_documents(kept)
    if Source(path).ending == "jsonl":
        write_records(path, (json.dumps(document) + "\n" for document in documents))
        return
    listed = list(documents)
    if all(isinstance(document, list) for document in listed):
        listed = [[node for document in listed for node in document]]
    write_records(path, [json.dumps(listed[0] if len(listed) == 1 else listed)])


def _pruned_documents(kept: Iterable[Record]) -> Iterator[Any]:
    for _, of_one_document in groupby(kept, lambda record: id(record.document)):
        listed = list(of_one_document)
        rows = {record.row for record in listed}
        yield pruned(listed[0].document, map(rows.__contains__, count()))


def _documents(source: Source) -> Iterator[Any]:
    """One for the file, or one for each line, whatever the file is called."""
    lines = filter(str.strip, source.lines())
    first = next(lines, "")
    try:
        try:
            document = json.loads(first)
        except json.JSONDecodeError:
            document = json.loads(first + "".join(lines))
        yield document
        yield from map(json.loads, lines)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"the JSON is broken or truncated ({error})") from error


def _frame(row: Json, ids: Json) -> Frame:
    structure = _structure_in(row)
    labels = {key: v for key, v in (flat(structure) | flat(row)).items() if _is_label(key, v)}
    if "lattice" in structure and labels.get("lattice") is structure["lattice"]:
        labels.pop("lattice", None)
    for key, value in ids.items():
        labels[key if labels.get(key, value) == value else f"row_{key}"] = value
    try:
        frame = from_fields(_geometry(structure))
        frame = replace(frame, arrays=_site_properties(structure["sites"]))
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"it is no structure of pymatgen's ({error!r:.80})") from error
    in_vasp_order = as_array(labels.get("virial_stress"))
    if in_vasp_order is not None and in_vasp_order.shape == (6,):
        labels["virial_stress"] = in_voigt_order(in_vasp_order).tolist()
    is_from_vasp = not FROM_VASP.isdisjoint(labels)
    units = Units(stress=VASP_STRESS, is_custom=True) if is_from_vasp else UNSTATED
    return replace(with_labels(frame, labels), tolerance=DEFAULT_TOLERANCE, units=units)


def _structure_in(row: Json) -> Json:
    if is_structure(row):
        return row
    held = [key for key, value in row.items() if is_structure(value)]
    if not held:
        raise InputError("its row has no structure")
    if len(held) > 1 and "structure" not in held:
        raise InputError(f'it holds {" and ".join(held)}; name the one to read "structure"')
    return row["structure" if "structure" in held else held[0]]


def _is_label(key: str, value: Any) -> bool:
    return not (key.startswith("@") or key == "sites" or value is None or is_structure(value))


def _geometry(structure: Json) -> Json:
    sites = structure["sites"]
    lattice = structure.get("lattice")
    z = list(map(_element, sites))
    if lattice is None:
        return {"z": z, "pos": np.array([site["xyz"] for site in sites], float)}
    cell = np.array(lattice["matrix"], float)
    pos = np.array([site["abc"] for site in sites], float) @ cell
    return {"z": z, "pos": pos, "cell": cell, "pbc": lattice.get("pbc", True)}


def _site_properties(sites: list[Json]) -> dict[str, Array]:
    """A site that lacks a number gets NaN, and one that lacks anything else a dash."""
    of_each_site = [site.get("properties") or {} for site in sites]
    arrays = {}
    for name in {name: None for properties in of_each_site for name in properties}:
        values = [_plain(properties.get(name)) for properties in of_each_site]
        given = as_array([value for value in values if value is not None])
        if given is None:
            arrays[name] = np.array(["-" if v is None else as_json_text(v) for v in values])
        elif given.size:
            is_given = np.array([value is not None for value in values])
            arrays[OUR_NAMES.get(name, name)] = _spread(given, is_given)
    return arrays


def _plain(value: Any) -> Any:
    """The numbers of pymatgen's `Magmom`, or of one of NumPy's arrays."""
    if isinstance(value, dict):
        return value.get("moment", value.get("data", value))
    return value


def _spread(given: Array, is_given: Array) -> Array:
    if is_given.all():
        return given
    values = np.full((len(is_given), *given.shape[1:]), np.nan)
    values[is_given] = given
    return values


def _element(site: Json) -> int:
    species = site["species"]
    if len(species) != 1 or species[0].get("occu", 1) < 0.99:
        raise InputError("a site is partly occupied; keep one ordered structure")
    return atomic_number(species[0]["element"])
