"""Structures and molecules as pymatgen stores them, alone or among their labels.

They are read as data: pymatgen's own decoder imports whichever module a file names.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from app.errors import InputError
from app.files.formats.elements import FULLY_OCCUPIED, atomic_number
from app.files.formats.json_layouts import flat, is_structure, pruned, rows_of
from app.files.formats.json_values import BYTES_A_FRAME, as_array, as_json_text, with_labels
from app.files.formats.numbers import in_voigt_order
from app.files.frame import Frame, Unparsed
from app.files.in_memory import from_fields
from app.files.precision import DEFAULT_TOLERANCE
from app.files.source import SourceFile, write_records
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
# Our names for the properties of a site, which are ASE's.
OUR_NAMES = {
    "charge": "initial_charges",
    "magmom": "initial_magmoms",
    "final_magmom": "magmoms",
    "selective_dynamics": "move_mask",
}


class JsonRow(NamedTuple):
    """Where a structure lies: in a whole file or a line of a `.jsonl`, and its number there."""

    document: Any
    row: int


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each structure, wherever the file keeps it."""
    for document in _documents(source):
        for row, ids in rows_of(document):
            yield Unparsed(_frame, (row, ids), BYTES_A_FRAME)


def records(source: SourceFile) -> Iterator[JsonRow]:
    """Yield the place of each structure."""
    for document in _documents(source):
        for row, _ in enumerate(rows_of(document)):
            yield JsonRow(document, row)


def write(path: Path, kept: Iterable[JsonRow]) -> None:
    """Write these structures in the input's layout. Several files' documents become one list."""
    documents = _pruned_documents(kept)
    if SourceFile(path).ending == "jsonl":
        write_records(path, (json.dumps(document) + "\n" for document in documents))
        return
    content = list(documents)
    if all(isinstance(document, list) for document in content):
        content = list(chain.from_iterable(content))
    elif len(content) == 1:
        content = content[0]
    write_records(path, [json.dumps(content)])


def _pruned_documents(kept: Iterable[JsonRow]) -> Iterator[Any]:
    for _, group in groupby(kept, lambda place: id(place.document)):
        places = list(group)
        rows = {place.row for place in places}
        is_kept = (row in rows for row in count())
        yield pruned(places[0].document, is_kept)


def _documents(source: SourceFile) -> Iterator[Any]:
    """One for the file, or one for each line, whatever the file is called."""
    lines = filter(str.strip, source.lines())
    first_line = next(lines, "")
    try:
        try:
            document = json.loads(first_line)
        except json.JSONDecodeError:  # the document goes on over all lines
            document = json.loads(first_line + "".join(lines))
        yield document
        for line in lines:
            yield json.loads(line)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"the JSON is broken or truncated ({error})") from error


def _frame(row: Json, ids: Json) -> Frame:
    structure = _structure_in(row)
    try:
        frame = from_fields(_geometry(structure))
        frame = replace(frame, arrays=_site_properties(structure["sites"]))
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"it is no structure of pymatgen's ({error!r:.80})") from error

    labels = _labels(row, structure, ids)
    units = UNSTATED
    if FROM_VASP & labels.keys():
        units = Units(stress=VASP_STRESS, is_custom=True)
    return replace(with_labels(frame, labels), tolerance=DEFAULT_TOLERANCE, units=units)


def _structure_in(row: Json) -> Json:
    if is_structure(row):
        return row
    keys = [key for key, value in row.items() if is_structure(value)]
    if not keys:
        raise InputError("its row has no structure")
    if "structure" in keys:
        return row["structure"]
    if len(keys) > 1:
        raise InputError(f'it holds {" and ".join(keys)}; name the one to read "structure"')
    return row[keys[0]]


def _labels(row: Json, structure: Json, ids: Json) -> Json:
    """All entries of the structure and of its row that are not its geometry, and its ids."""
    entries = flat(structure) | flat(row)
    labels = {key: value for key, value in entries.items() if _is_label(key, value)}
    if labels.get("lattice") is structure.get("lattice"):  # and no label of that name
        labels.pop("lattice", None)
    for key, value in ids.items():
        if key in labels and labels[key] != value:
            key = f"row_{key}"
        labels[key] = value
    in_vasp_order = as_array(labels.get("virial_stress"))
    if in_vasp_order is not None and in_vasp_order.shape == (6,):
        labels["virial_stress"] = in_voigt_order(in_vasp_order).tolist()
    return labels


def _is_label(key: str, value: Any) -> bool:
    return not (key.startswith("@") or key == "sites" or value is None or is_structure(value))


def _geometry(structure: Json) -> Json:
    """The fields that `from_fields` takes."""
    sites = structure["sites"]
    lattice = structure.get("lattice")
    z = [_element(site) for site in sites]
    if lattice is None:
        return {"z": z, "pos": np.array([site["xyz"] for site in sites], float)}
    cell = np.array(lattice["matrix"], float)
    fractions = np.array([site["abc"] for site in sites], float)
    return {"z": z, "pos": fractions @ cell, "cell": cell, "pbc": lattice.get("pbc", True)}


def _element(site: Json) -> int:
    species = site["species"]
    if len(species) != 1 or species[0].get("occu", 1) < FULLY_OCCUPIED:
        raise InputError("a site is partly occupied; keep one ordered structure")
    return atomic_number(species[0]["element"])


def _site_properties(sites: list[Json]) -> dict[str, Array]:
    """Arrays by name. A site that lacks a number gets NaN, and one that lacks a text a dash."""
    by_site = [site.get("properties") or {} for site in sites]
    names = dict.fromkeys(chain.from_iterable(by_site))  # each once, in their order
    arrays = {}
    for name in names:
        values = [_unwrapped(properties.get(name)) for properties in by_site]
        numbers = as_array([value for value in values if value is not None])
        if numbers is None:
            texts = ["-" if value is None else as_json_text(value) for value in values]
            arrays[name] = np.array(texts)
        elif numbers.size:
            is_given = np.array([value is not None for value in values])
            arrays[OUR_NAMES.get(name, name)] = _with_nan_between(numbers, is_given)
    return arrays


def _unwrapped(value: Any) -> Any:
    """The numbers of pymatgen's `Magmom`, or of one of NumPy's arrays."""
    if isinstance(value, dict):
        return value.get("moment", value.get("data", value))
    return value


def _with_nan_between(numbers: Array, is_given: Array) -> Array:
    if is_given.all():
        return numbers
    values = np.full((len(is_given), *numbers.shape[1:]), np.nan)
    values[is_given] = numbers
    return values
