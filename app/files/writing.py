"""Pairs, and frames as extended XYZ, the one format here that keeps every label and array."""

import io
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from app.errors import InputError
from app.files.endings import READERS
from app.files.formats.pair_json import as_entry
from app.files.frame import Frame
from app.files.source import OPENERS, Source
from app.geometry.graph import Array, Graph, Pair
from app.storage import FORMAT_VERSION, Json, replacing, write_json

VACUUM = 20.0  # Å


def check_destination(path: Path, inputs: Sequence[str]) -> None:
    if READERS.get(Path(Source(path).plain_name).suffix[1:].lower()) != "xyz":
        raise InputError(
            f"Cannot write {path}: end its name in .xyz or .extxyz, and maybe .gz. Only extended "
            "XYZ keeps every label and per-atom array."
        )
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder, or lies in none that exists.")
    require_new(path, inputs)


def require_new(path: Path, inputs: Sequence[str]) -> None:
    for file in (Path(name).expanduser() for name in inputs) if path.exists() else ():
        if file.exists() and path.samefile(file):
            raise InputError(f"{path} is an input, and is never overwritten. Choose another name.")


def write_frames(path: Path, frames: Iterable[Frame]) -> None:
    """A frame from an XYZ file is copied as it stood there."""
    opener = OPENERS.get(path.suffix.lower(), open)
    with replacing(path) as draft, opener(draft, "wt", encoding="utf-8") as file:
        file.writelines(frame.text or _as_text(frame) for frame in frames)


def write_pair(path: Path, pair: Pair, facts: Json) -> None:
    """As a pair JSON, or as two frames of extended XYZ, which name any cutoff."""
    if path.suffix == ".json":
        write_json(path, {"about": pair.about, **facts, "graphs": list(map(as_entry, pair.graphs))})
        return
    cutoff = {} if pair.graphs[0].cutoff is None else {"cutoff": pair.graphs[0].cutoff}
    properties = {"format_version": FORMAT_VERSION, **cutoff, **facts}
    write_frames(path, [Frame(graph, properties=properties) for graph in pair.graphs])


def _as_text(frame: Frame) -> str:
    from ase import Atoms
    from ase.io.extxyz import write_extxyz

    graph = frame.graph
    cell, pbc = frame.box or _box(graph)
    atoms = Atoms(graph.z, graph.pos, cell=cell, pbc=pbc, info=dict(frame.properties))
    arrays = {**frame.arrays, **({} if graph.vectors is None else {"vectors": graph.vectors})}
    for name, values in arrays.items():  # a column holds a number or a flat row of them
        atoms.arrays[name] = values.reshape(len(graph), -1) if values.ndim > 2 else values
    text = io.StringIO()
    with warnings.catch_warnings(action="error"):  # ASE only warns of what it leaves out
        try:
            write_extxyz(text, atoms)
        except (Warning, ValueError, TypeError, KeyError, IndexError) as error:
            raise InputError(f"A frame cannot be written as extended XYZ: {error}") from error
    return text.getvalue()


def _box(graph: Graph) -> tuple[Array, Array]:
    """Other programs want three cell vectors, so a wire or a sheet gets vacuum around it."""
    from ase.geometry import complete_cell

    cell, pbc = np.zeros((3, 3)), np.arange(3) < len(graph.lattice)
    cell[pbc] = graph.lattice
    if graph.periodic:
        cell[~pbc] = complete_cell(cell)[~pbc] * (VACUUM + np.ptp(graph.pos, axis=0).max())
    return cell, pbc
