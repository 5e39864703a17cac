"""Pairs, and frames in their own format or as extended XYZ, which keeps every label and array."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from app.errors import InputError
from app.files.endings import READERS, ending, format_of
from app.files.formats.pair_json import as_entry
from app.files.frame import Frame
from app.files.source import Source, write_records
from app.geometry.graph import Array, Graph, Pair
from app.stored import FORMAT_VERSION, Json, require_writable, write_json

VACUUM = 20.0  # Å
COLUMN_TYPES = {"f": "R", "i": "I", "u": "I", "b": "L"}  # by NumPy's kind; the rest is text


def check_destination(path: Path, kept: Sequence[Source], inputs: Sequence[str]) -> None:
    """`kept` are the files whose frames are written, and `inputs` all that are read."""
    if not is_xyz(path):
        own = _own_ending(kept)
        if own is None or not (ending(Source(path)) == own and (own or not path.is_file())):
            same = f", or in .{own} as the input does" if own else ""
            same = ", or name a folder" if own == "" else same
            raise InputError(
                f"Cannot write {path}: end its name in .xyz or .extxyz{same}. Another format "
                "would not keep every label and per-atom array."
            )
        if path.is_dir():
            raise InputError(f"Cannot write {path}: that folder exists. Choose another name.")
    require_writable(path, inputs)


def is_xyz(path: Path) -> bool:
    return READERS.get(ending(Source(path))) == "xyz"


def _own_ending(sources: Sequence[Source]) -> str | None:
    """Of the one format that all these have, if it has a writer. That of a folder is empty."""
    kinds = {
        (format_of(source), "" if source.path.is_dir() else ending(source)) for source in sources
    }
    if len(kinds) != 1 or not hasattr(format_of(sources[0]), "write"):
        return None
    [(_, own)] = kinds
    return "sdf" if own == "mol" else own


def write_frames(path: Path, frames: Iterable[Frame]) -> None:
    """A frame from an XYZ file is copied as it stood there, unless reading it changed it."""
    write_records(path, (frame.text or as_text(frame) for frame in frames))


def copy_frames(path: Path, sources: Sequence[Source], kept: Collection[int]) -> None:
    """In the sources' own format, each as it stood there. Frames count through all sources."""
    module = format_of(sources[0])
    records = chain.from_iterable(map(_records, sources))
    module.write(path, (record for number, record in enumerate(records) if number in kept))


def _records(source: Source) -> Iterator[Any]:
    for record in format_of(source).records(source):
        yield record
        source.unpacked = 0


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
