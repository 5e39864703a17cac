"""Structures and molecules as pymatgen stores them, alone or among their labels.

They are read as data: pymatgen's own decoder imports whichever module a file names.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.formats.numbers import in_voigt_order
from app.files.frame import Frame, Unparsed
from app.files.in_memory import from_fields
from app.files.precision import DEFAULT_TOLERANCE
from app.files.source import Source, write_records
from app.files.units import UNSTATED, VASP_STRESS, Units
from app.stored import Json

NESTS = ("outputs", "output", "labels", "data", "properties")  # whose entries are labels too
# The layouts that keep VASP's stress, in kbar with pressure as positive, by a key of each.
FROM_VASP = {
    "matpes_id",  # MatPES
    "uncorrected_total_energy",  # MPtrj and CHGNet
    "virial_stress",  # mlearn and maml, which also keep VASP's order
    "e_fr_energy",  # pymatgen's and atomate's ionic steps
}
OUR_NAMES = {
    "energies": "energy",
    "stresses": "stress",
    "magmom": "initial_magmoms",
    "final_magmom": "magmoms",
    "selective_dynamics": "move_mask",
}


def read(source: Source) -> Iterator[Unparsed]:
    return (Unparsed(_frame, (entry,), 5_000) for entry in records(source))


def records(source: Source) -> Iterator[Json]:
    text = "".join(source.lines())
    documents = text.split("\n") if source.plain_name.lower().endswith(".jsonl") else [text]
    try:
        yield from _entries([json.loads(one) for one in documents if one.strip()])
    except json.JSONDecodeError as error:
        raise InputError(f"the JSON is broken or truncated ({error})") from error


def write(path: Path, kept: Iterable[Json]) -> None:
    if Source(path).plain_name.lower().endswith(".jsonl"):
        write_records(path, (json.dumps(entry) + "\n" for entry in kept))
    else:
        write_records(path, [json.dumps(list(kept))])


def _entries(node: Any) -> Iterator[Json]:
    """Each structure, or the object that holds one. Parallel lists become such objects."""
    held = list(map(_is_structure, node.values())) if isinstance(node, dict) else []
    if _is_structure(node) or (any(held) and not all(held)):
        yield node
    elif isinstance(node, dict) and isinstance(structures := node.get("structures"), list):
        lists = {key: v for key, v in _flat(node).items() if isinstance(v, list)}
        for name in (name for name in lists if len(lists[name]) != len(structures)):
            raise InputError(f"it has {len(structures)} structures and {len(lists[name])} {name}")
        names = [(OUR_NAMES | {"structures": "structure"}).get(name, name) for name in lists]
        for values in zip(*lists.values(), strict=True):
            yield dict(zip(names, values, strict=True))
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _entries(child)


def _is_structure(node: Any) -> bool:
    return isinstance(node, dict) and isinstance(node.get("sites"), list)


def _flat(entry: Json) -> Json:
    nested = [entry[name] for name in NESTS if isinstance(entry.get(name), dict)]
    return {key: value for part in (*nested, entry) for key, value in part.items()}


def _frame(entry: Json) -> Frame:
    held = [key for key, value in entry.items() if _is_structure(value)]
    if len(held) > 1 and "structure" not in held:
        raise InputError(f'it holds {" and ".join(held)}; name the one to read "structure"')
    structure = entry[held[0] if len(held) == 1 else "structure"] if held else entry
    labels = _flat(structure) | _flat(entry)
    labels = {key: v for key, v in labels.items() if _is_label(key, v)}
    try:
        sites, lattice = structure["sites"], structure.get("lattice")
        fields = {key: np.array(v) if isinstance(v, list) else v for key, v in labels.items()}
        fields |= _site_properties(sites) | {"z": list(map(_element, sites))}
        if lattice is None:
            fields["pos"] = np.array([site["xyz"] for site in sites], float)
        else:
            fields |= {"cell": np.array(lattice["matrix"], float), "pbc": lattice.get("pbc", True)}
            fields["pos"] = np.array([site["abc"] for site in sites], float) @ fields["cell"]
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"it is no structure of pymatgen's ({error!r:.80})") from error
    if np.shape(fields.get("virial_stress", ())) == (6,):
        fields["virial_stress"] = in_voigt_order(fields["virial_stress"])
    is_from_vasp = not FROM_VASP.isdisjoint(labels)
    units = Units(stress=VASP_STRESS, is_custom=True) if is_from_vasp else UNSTATED
    return replace(from_fields(fields), tolerance=DEFAULT_TOLERANCE, units=units)


def _is_label(key: str, value: Any) -> bool:
    if key.startswith("@") or key == "sites" or value is None or isinstance(value, dict):
        return False
    return not isinstance(value, list) or _is_numbers(value)


def _is_numbers(values: list) -> bool:
    return all(isinstance(one, int | float) for one in np.array(values, object).flat)


def _site_properties(sites: list[Json]) -> Json:
    names = sites[0].get("properties") or {} if sites else {}
    columns = {name: [site["properties"].get(name) for site in sites] for name in names}
    return {
        "initial_charges" if name == "charge" else OUR_NAMES.get(name, name): np.array(values)
        for name, values in columns.items()
        if _is_numbers(values)
    }


def _element(site: Json) -> int:
    if len(species := site["species"]) != 1 or species[0].get("occu", 1) < 0.99:
        raise InputError("a site is partly occupied; keep one ordered structure")
    return atomic_number(species[0]["element"])
