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

# The fields that describe a graph. All others are labels.
GEOMETRY = {"z", "pos", "edges", "edge_index", "shift", "vectors", "cell", "pbc", "batch", "ptr"}
# The results of an ASE calculator that have a row for each atom.
ASE_PER_ATOM = {"forces", "energies", "stresses", "charges", "magmoms"}


def converted(source: Any) -> Frame:
    """Make a frame of any structure in memory.

    Each kind is known by its methods, so that its library need not be imported.

    Args:
        source: A `Frame`, ASE `Atoms`, a networkx graph, PyG `Data`, a mapping as `from_fields`
            takes it, or a tuple `(z, pos)` or `(z, pos, edges)`.
    """
    if isinstance(source, Frame):
        return source
    if hasattr(source, "get_atomic_numbers"):
        return _from_live_atoms(source)
    if hasattr(source, "is_multigraph"):
        return from_networkx(source)
    if hasattr(source, "to_dict"):
        source = _fields_of_pyg(source)
    if isinstance(source, tuple | list) and len(source) in (2, 3):
        source = dict(zip(("z", "pos", "edges"), source, strict=False))
    if not isinstance(source, Mapping) or not is_a_graph(source):
        raise InputError(
            "expected a path, ASE Atoms, a networkx graph, PyG Data with z and pos or with "
            "edge_index, or (z, pos)"
        )
    return from_fields({key: _without_torch(value) for key, value in source.items()})


def is_a_graph(fields: Mapping[str, Any]) -> bool:
    """Whether the fields have the nodes' types, and their positions or their edges."""
    if "z" not in fields:
        return False
    return any(fields.get(key) is not None for key in ("pos", "edges", "edge_index"))


def from_networkx(source: Any) -> Frame:
    """Make a frame of a networkx graph. Its nodes may have `z` and `pos`, if all of them do."""
    if source.is_directed() or source.is_multigraph():
        raise InputError("the tests are for undirected graphs with single edges")
    fields: dict[str, Any] = {"z": [1] * len(source)}
    for key in ("z", "pos"):
        values = [value for _, value in source.nodes(data=key) if value is not None]
        if not values:
            continue
        if len(values) < len(source):
            raise InputError(f"only some of its nodes have the attribute {key}")
        fields[key] = values
    number_of = {node: number for number, node in enumerate(source)}
    fields["edges"] = [(number_of[start], number_of[end]) for start, end in source.edges]
    return from_fields(fields)


def from_atoms(atoms: Any) -> Frame:
    """Make a frame of ASE `Atoms`, with all that they hold and their calculator's results."""
    cell = atoms.cell.array.copy()
    graph = Graph.from_arrays(atoms.numbers, atoms.get_positions(), lattice=cell[atoms.pbc])

    properties = dict(atoms.info)
    arrays = {}
    for key, values in atoms.arrays.items():
        if key not in ("numbers", "positions"):
            arrays[key] = np.array(values)  # a copy, since ASE reuses its own
    results = getattr(atoms.calc, "results", {})
    for key in results:
        if key not in ASE_PER_ATOM:
            properties[key] = results[key]
        elif np.size(results[key]):
            arrays[key] = np.array(results[key])

    if atoms.constraints:
        arrays["move_mask"], further_constraints = free_to_move(len(atoms), atoms.constraints)
        if further_constraints:
            properties["constraints"] = further_constraints
    return Frame(graph, DEFAULT_TOLERANCE, properties, arrays, box=(cell, atoms.pbc.copy()))


def free_to_move(size: int, constraints: list[Any]) -> tuple[Array, list[dict[str, Any]]]:
    """Express ASE's constraints on `size` atoms as extended XYZ's `move_mask`.

    Returns:
        The mask, which is true where an atom is free: `[atoms]`, or `[atoms, 3]` if some atom is
        held along only some axes. And the constraints that no mask can express, as plain data.
    """
    from ase.constraints import FixAtoms, FixCartesian
    from ase.io.jsonio import encode

    is_free = np.ones((size, 3), bool)
    further_constraints = []
    for constraint in constraints:
        if isinstance(constraint, FixAtoms | FixCartesian):
            held_axes = np.asarray(getattr(constraint, "mask", True))
            is_free[constraint.index] &= ~held_axes
        elif hasattr(constraint, "todict"):
            further_constraints.append(json.loads(encode(constraint.todict())))
    if (is_free == is_free[:, :1]).all():
        return is_free[:, 0], further_constraints
    return is_free, further_constraints


def from_fields(fields: Mapping[str, Any]) -> Frame:
    """Make a frame of named arrays.

    Args:
        fields: `z` `[atoms]`, and any of `pos` `[atoms, 3]` in Å, `edges` `[edges, 2]` or
            `edge_index` `[2, edges]`, `vectors`, `cell` `[3, 3]` in Å, and `pbc`. A field that is
            not in `GEOMETRY` is a label.
    """
    if np.any(fields.get("batch", 0)):
        raise InputError("it holds several graphs; pass them one by one")
    edges = fields.get("edges")
    if "edge_index" in fields:
        edges = np.transpose(fields["edge_index"])

    box = None
    lattice = np.empty((0, 3))
    if "cell" in fields:
        cell, pbc = _cell_and_pbc(fields)
        box = (cell, pbc)
        lattice = cell[pbc]
    if len(lattice):
        edges = None  # periodic edges always come from the cutoff
    elif np.any(fields.get("shift", 0)):
        raise InputError("periodic edges need a cell")

    has_edges = edges is not None
    if edges is None:
        edges = ()
    graph = Graph.from_arrays(fields["z"], fields.get("pos"), edges, fields.get("vectors"), lattice)

    properties = {}
    arrays = {}
    for key, value in fields.items():
        if key in GEOMETRY:
            continue
        if _is_per_atom(key, value, len(graph)):
            arrays[key] = value
        else:
            properties[key] = value

    tolerance = EXACT
    if np.asarray(fields.get("pos")).dtype == np.float32:
        tolerance = DEFAULT_TOLERANCE
    return Frame(graph, tolerance, properties, arrays, has_edges, box)


def _cell_and_pbc(fields: Mapping[str, Any]) -> tuple[Array, Array]:
    flags = np.ravel(fields.get("pbc", True))
    if np.size(fields["cell"]) != 9 or len(flags) not in (1, 3):
        raise InputError("a cell needs 3 × 3 numbers, and pbc one flag or three")
    return np.reshape(fields["cell"], (3, 3)), np.broadcast_to(flags, 3).astype(bool)


def _from_live_atoms(atoms: Any) -> Frame:
    """A calculator holds the results of the last structure that it saw, which may be another."""
    from ase.calculators.calculator import compare_atoms

    has_results = getattr(atoms.calc, "results", None)
    last_seen = getattr(atoms.calc, "atoms", None)
    if has_results and compare_atoms(last_seen, atoms):  # which lists the differences
        note = "Its calculator holds the results of another structure, and they are left out."
        return replace(from_atoms(atoms.copy()), notes=[note])
    return from_atoms(atoms)


def _fields_of_pyg(data: Any) -> dict[str, Any]:
    """A graph without positions needs no `z`, unless its nodes have features."""
    fields = data.to_dict()
    if "z" in fields or "pos" in fields or "edge_index" not in fields:
        return fields
    if "x" in fields and (fields["x"] != fields["x"][0]).any():
        raise InputError("the tests do not read x; give each kind of node a number in z")
    with warnings.catch_warnings(action="ignore"):  # PyG may have to count the nodes in edge_index
        return fields | {"z": np.ones(data.num_nodes)}


def _without_torch(value: Any) -> Any:
    if hasattr(value, "detach"):
        return value.detach().cpu().numpy()
    return value


def _is_per_atom(key: str, value: Any, atoms: int) -> bool:
    if not isinstance(value, np.ndarray) or value.shape[:1] != (atoms,) or value.size == 1:
        return False
    # A stress has as many rows as a frame of three or six atoms, and is none of theirs.
    is_stress = keys_of(STRESS, [key]) and value.size in (6, 9)
    return not is_stress
