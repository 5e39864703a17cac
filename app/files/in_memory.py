"""Frames from ASE `Atoms`, PyG `Data`, networkx graphs and arrays."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from app.errors import InputError
from app.files.frame import Frame
from app.files.keys import STRESS, keys_of
from app.files.precision import DEFAULT_TOLERANCE
from app.geometry.graph import EXACT, Array, Graph

GEOMETRY = {"z", "pos", "edges", "edge_index", "shift", "vectors", "cell", "pbc", "batch", "ptr"}
ASE_PER_ATOM = {"forces", "energies", "stresses", "charges", "magmoms"}


def converted(source: Any) -> Frame:
    if isinstance(source, Frame):
        return source
    if hasattr(source, "get_atomic_numbers"):
        return _from_live_atoms(source)
    if hasattr(source, "is_multigraph"):
        return from_networkx(source)
    if hasattr(source, "to_dict"):  # PyG
        source = _with_types(source)
    if isinstance(source, tuple | list) and len(source) in (2, 3):
        source = dict(zip(("z", "pos", "edges"), source, strict=False))
    if not isinstance(source, Mapping) or not is_a_graph(source):
        raise InputError(
            "expected a path, ASE Atoms, a networkx graph, PyG Data with z and pos or with "
            "edge_index, or (z, pos)"
        )
    return from_fields(
        {key: v.detach().cpu().numpy() if hasattr(v, "detach") else v for key, v in source.items()}
    )


def is_a_graph(fields: Mapping[str, Any]) -> bool:
    return "z" in fields and any(
        fields.get(key) is not None for key in ("pos", "edges", "edge_index")
    )


def from_networkx(source: Any) -> Frame:
    """Nodes may have the attributes `z` and `pos`, if all of them do."""
    if source.is_directed() or source.is_multigraph():
        raise InputError("the tests are for undirected graphs with single edges")
    fields: dict[str, Any] = {"z": [1] * len(source)}
    for key in ("z", "pos"):
        values = [value for _, value in source.nodes(data=key) if value is not None]
        if 0 < len(values) < len(source):
            raise InputError(f"only some of its nodes have the attribute {key}")
        fields |= {key: values} if values else {}
    place = {node: i for i, node in enumerate(source)}
    return from_fields(fields | {"edges": [(place[a], place[b]) for a, b in source.edges]})


def from_atoms(atoms: Any) -> Frame:
    """With all that the atoms hold, and whatever results their calculator has."""
    cell, results = atoms.cell.array.copy(), getattr(atoms.calc, "results", {})
    graph = Graph.from_arrays(atoms.numbers, atoms.get_positions(), lattice=cell[atoms.pbc])
    properties = atoms.info | {key: results[key] for key in results if key not in ASE_PER_ATOM}
    arrays = {key: v for key, v in atoms.arrays.items() if key not in ("numbers", "positions")}
    per_atom = [key for key in results if key in ASE_PER_ATOM and np.size(results[key])]
    arrays |= {key: results[key] for key in per_atom}
    if atoms.constraints:
        arrays["move_mask"], others = free_to_move(len(atoms), atoms.constraints)
        properties |= {"constraints": others} if others else {}
    arrays = {key: np.array(values) for key, values in arrays.items()}  # ASE reuses its own
    return Frame(graph, DEFAULT_TOLERANCE, properties, arrays, box=(cell, atoms.pbc.copy()))


def _from_live_atoms(atoms: Any) -> Frame:
    """A calculator holds the results of the last structure that it saw, which may be another."""
    from ase.calculators.calculator import compare_atoms

    seen = getattr(atoms.calc, "atoms", None)
    if not getattr(atoms.calc, "results", None) or not compare_atoms(seen, atoms):
        return from_atoms(atoms)
    note = "Its calculator holds the results of another structure, and they are left out."
    return replace(from_atoms(atoms.copy()), notes=[note])


def free_to_move(size: int, constraints: list[Any]) -> tuple[Array, list[dict[str, Any]]]:
    """Extended XYZ's `move_mask`, and the constraints that such a mask cannot express."""
    from ase.constraints import FixAtoms, FixCartesian
    from ase.io.jsonio import encode

    is_free, others = np.ones((size, 3), bool), []
    for constraint in constraints:
        if isinstance(constraint, FixAtoms | FixCartesian):
            is_free[constraint.index] &= ~np.asarray(getattr(constraint, "mask", True))
        elif hasattr(constraint, "todict"):
            others.append(json.loads(encode(constraint.todict())))
    return is_free[:, 0] if (is_free == is_free[:, :1]).all() else is_free, others


def from_fields(fields: Mapping[str, Any]) -> Frame:
    if np.any(fields.get("batch", 0)):
        raise InputError("it holds several graphs; pass them one by one")
    edges = np.transpose(fields["edge_index"]) if "edge_index" in fields else fields.get("edges")
    lattice, box = np.empty((0, 3)), None
    if "cell" in fields:
        flags = np.ravel(fields.get("pbc", True))
        if np.size(fields["cell"]) != 9 or len(flags) not in (1, 3):
            raise InputError("a cell needs 3 × 3 numbers, and pbc one flag or three")
        box = np.reshape(fields["cell"], (3, 3)), np.broadcast_to(flags, 3).astype(bool)
        lattice = box[0][box[1]]
    if len(lattice):
        edges = None  # periodic edges always come from the cutoff
    elif np.any(fields.get("shift", 0)):
        raise InputError("periodic edges need a cell")
    graph = Graph.from_arrays(
        fields["z"],
        fields.get("pos"),
        () if edges is None else edges,
        fields.get("vectors"),
        lattice,
    )
    labels = {key: value for key, value in fields.items() if key not in GEOMETRY}
    arrays = {key: v for key, v in labels.items() if _is_per_atom(key, v, len(graph))}
    properties = {key: value for key, value in labels.items() if key not in arrays}
    tolerance = DEFAULT_TOLERANCE if np.asarray(fields.get("pos")).dtype == np.float32 else EXACT
    return Frame(graph, tolerance, properties, arrays, edges is not None, box)


def _with_types(data: Any) -> dict[str, Any]:
    """A graph without positions needs no `z`, unless its nodes have features."""
    fields = data.to_dict()
    if "z" in fields or "pos" in fields or "edge_index" not in fields:
        return fields
    if "x" in fields and (fields["x"] != fields["x"][0]).any():
        raise InputError("the tests do not read x; give each kind of node a number in z")
    with warnings.catch_warnings(action="ignore"):  # PyG may have to count the nodes in edge_index
        return fields | {"z": np.ones(data.num_nodes)}


def _is_per_atom(key: str, value: Any, atoms: int) -> bool:
    """A stress has as many rows as a frame of three or six atoms, and is none of theirs."""
    if not isinstance(value, np.ndarray) or value.shape[:1] != (atoms,) or value.size == 1:
        return False
    return not (keys_of(STRESS, [key]) and value.size in (6, 9))
