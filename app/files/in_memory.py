"""Frames from ASE `Atoms`, PyG `Data` and arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from app.errors import InputError
from app.files.frame import Frame
from app.files.precision import DEFAULT_TOLERANCE
from app.geometry.graph import EXACT, Graph

GEOMETRY = {"z", "pos", "edges", "edge_index", "shift", "vectors", "cell", "pbc", "batch", "ptr"}
ASE_PER_ATOM = {"forces", "energies", "stresses", "charges", "magmoms"}


def converted(source: Any) -> Frame:
    if hasattr(source, "get_atomic_numbers"):
        return from_atoms(source)
    if hasattr(source, "to_dict"):  # PyG
        source = source.to_dict()
    if isinstance(source, tuple | list) and len(source) in (2, 3):
        source = dict(zip(("z", "pos", "edges"), source, strict=False))
    if not isinstance(source, Mapping) or not {"z", "pos"} <= source.keys():
        raise InputError("expected a path, ASE Atoms, PyG Data with z and pos, or (z, pos)")
    return from_fields(
        {key: v.detach().cpu().numpy() if hasattr(v, "detach") else v for key, v in source.items()}
    )


def from_atoms(atoms: Any) -> Frame:
    cell, results = atoms.cell.array, getattr(atoms.calc, "results", {})
    graph = Graph.from_arrays(atoms.numbers, atoms.positions, lattice=cell[atoms.pbc])
    properties = atoms.info | {key: results[key] for key in results if key not in ASE_PER_ATOM}
    arrays = {key: v for key, v in atoms.arrays.items() if key not in ("numbers", "positions")}
    arrays |= {key: results[key] for key in results if key in ASE_PER_ATOM}
    return Frame(graph, DEFAULT_TOLERANCE, properties, arrays, box=(cell, atoms.pbc))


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
        fields["z"], fields["pos"], () if edges is None else edges, fields.get("vectors"), lattice
    )
    labels = {key: value for key, value in fields.items() if key not in GEOMETRY}
    arrays = {key: np.asarray(v) for key, v in labels.items() if _is_per_atom(v, len(graph))}
    properties = {key: value for key, value in labels.items() if key not in arrays}
    tolerance = DEFAULT_TOLERANCE if np.asarray(fields["pos"]).dtype == np.float32 else EXACT
    return Frame(graph, tolerance, properties, arrays, edges is not None, box)


def _is_per_atom(value: Any, atoms: int) -> bool:
    return isinstance(value, np.ndarray) and value.shape[:1] == (atoms,) and value.size > 1
