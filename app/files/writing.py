"""Pairs, and frames as extended XYZ, the one format here that keeps every label and array."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from app.errors import InputError
from app.files.endings import READERS
from app.files.formats.pair_json import as_entry
from app.files.frame import Frame
from app.files.source import OPENERS, Source
from app.geometry.graph import Array, Graph, Pair
from app.stored import FORMAT_VERSION, Json, replacing, require_writable, write_json

VACUUM = 20.0  # Å
COLUMN_TYPES = {"f": "R", "i": "I", "u": "I", "b": "L"}  # by NumPy's kind; the rest is text


def check_destination(path: Path, inputs: Sequence[str]) -> None:
    if READERS.get(Path(Source(path).plain_name).suffix[1:].lower()) != "xyz":
        raise InputError(
            f"Cannot write {path}: end its name in .xyz or .extxyz, and maybe .gz. Only extended "
            "XYZ keeps every label and per-atom array."
        )
    require_writable(path, inputs)


def write_frames(path: Path, frames: Iterable[Frame]) -> None:
    """A frame from an XYZ file is copied as it stood there, unless reading it changed it."""
    packer = OPENERS.get(path.suffix.lower())
    with replacing(path) as file, packer(file, "wb") if packer else nullcontext(file) as stream:
        for frame in frames:
            stream.write((frame.text or as_text(frame)).encode(errors="surrogateescape"))


def write_pair(path: Path, pair: Pair, facts: Json) -> None:
    """As a pair JSON, or as two frames of extended XYZ, which name any cutoff."""
    if path.suffix == ".json":
        write_json(path, {"about": pair.about, **facts, "graphs": list(map(as_entry, pair.graphs))})
        return
    cutoff = {} if pair.graphs[0].cutoff is None else {"cutoff": pair.graphs[0].cutoff}
    properties = {"format_version": FORMAT_VERSION, **cutoff, **facts}
    write_frames(path, [Frame(graph, properties=properties) for graph in pair.graphs])


def as_text(frame: Frame) -> str:
    """ASE's own writer would round the arrays, and drop a `move_mask` that has no constraint."""
    from ase.data import chemical_symbols

    graph, (cell, pbc) = frame.graph, frame.box or _box(frame.graph)
    arrays = {"species": np.take(chemical_symbols, graph.z), "pos": graph.pos, **frame.arrays}
    arrays |= {} if graph.vectors is None else {"vectors": graph.vectors}
    columns = {
        "_".join(name.split()): np.reshape(v, (len(graph), -1)) for name, v in arrays.items()
    }
    layout = ":".join(
        f"{name}:{COLUMN_TYPES.get(values.dtype.kind, 'S')}:{values.shape[1]}"
        for name, values in columns.items()
    )
    lattice = {"Lattice": np.ravel(cell)} if np.any(cell) else {}
    comment = _comment({**lattice, "Properties": layout, **frame.properties, "pbc": pbc})
    words = [map(_word, column.tolist()) for values in columns.values() for column in values.T]
    return "\n".join([str(len(graph)), comment, *map(" ".join, zip(*words, strict=True)), ""])


def _comment(properties: Json) -> str:
    from ase.io.extxyz import key_val_dict_to_str
    from ase.stress import voigt_6_to_full_3x3_stress

    for key, value in properties.items():
        if key in ("stress", "virial") and np.shape(value) == (6,):  # the format wants all nine
            properties[key] = voigt_6_to_full_3x3_stress(value)
        elif isinstance(value, str):
            properties[key] = " ".join(value.splitlines())
    with warnings.catch_warnings(action="error"):  # ASE only warns of what it leaves out
        try:
            return key_val_dict_to_str(properties)
        except (Warning, ValueError, TypeError) as error:
            raise InputError(f"A frame cannot be written as extended XYZ: {error}") from error


def _word(value: object) -> str:
    if isinstance(value, float):  # exact, and with enough decimals to be read as precise
        return f"{value:15.8f}" if round(value, 8) == value else f"{value!r:>15}"
    if isinstance(value, bool):
        return "T" if value else "F"
    return f"{'_'.join(str(value).split()) or '-':<2}"


def _box(graph: Graph) -> tuple[Array, Array]:
    """Other programs want three cell vectors, so a wire or a sheet gets vacuum around it."""
    from ase.geometry import complete_cell

    cell, pbc = np.zeros((3, 3)), np.arange(3) < len(graph.lattice)
    cell[pbc] = graph.lattice
    if graph.periodic:
        cell[~pbc] = complete_cell(cell)[~pbc] * (VACUUM + np.ptp(graph.pos, axis=0).max())
    return cell, pbc
