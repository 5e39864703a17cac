"""Frames from files, ASE `Atoms`, PyG `Data` and arrays."""

import os
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from app.errors import InputError, located
from app.files.frame import DEFAULT_TOLERANCE, Frame
from app.geometry.graph import EXACT, Graph

FORMATS = {
    ".xyz": "xyz",
    ".extxyz": "xyz",
    ".mol": "sdf",
    ".sdf": "sdf",
    ".pdb": "pdb",
    ".ent": "pdb",
    ".cif": "cif",
    ".mmcif": "cif",
    ".json": "pair_json",
}


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_frames(source: Any) -> Iterator[Frame]:
    """Every frame of a file, or the one frame of a structure in memory."""
    if is_path(source):
        yield from _read_file(Path(source).expanduser())
    else:
        with located(f"The given {type(source).__name__}"):
            frame = _convert(source)
        yield frame


def _read_file(path: Path) -> Iterator[Frame]:
    count = 0
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as text:
            if path.suffix.lower() not in FORMATS:
                raise InputError(f"the file's ending must be one of {', '.join(FORMATS)}")
            reader = import_module(f"app.files.formats.{FORMATS[path.suffix.lower()]}")
            for frame in reader.read(text):
                yield frame
                count += 1
            if not count:
                raise InputError("the file is empty or lists no atoms")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except InputError:
        with located(f"{path}, frame {count}"):
            raise


def _convert(source: Any) -> Frame:
    if hasattr(source, "get_atomic_numbers"):  # ASE
        lattice = source.cell.array[source.pbc]
        graph = Graph.from_arrays(source.numbers, source.positions, lattice=lattice)
        return Frame(graph, properties={**source.info, **getattr(source.calc, "results", {})})
    if hasattr(source, "to_dict"):  # PyG
        source = source.to_dict()
    if isinstance(source, tuple | list) and len(source) in (2, 3):
        source = dict(zip(("z", "pos", "edges"), source, strict=False))
    if not isinstance(source, Mapping) or not {"z", "pos"} <= source.keys():
        raise InputError("expected a path, ASE Atoms, PyG Data with z and pos, or (z, pos)")
    return _from_fields(
        {key: v.detach().cpu().numpy() if hasattr(v, "detach") else v for key, v in source.items()}
    )


def _from_fields(fields: dict[str, Any]) -> Frame:
    if np.any(fields.get("batch", 0)):
        raise InputError("it holds several graphs; pass them one by one")
    edges = np.transpose(fields["edge_index"]) if "edge_index" in fields else fields.get("edges")
    lattice = np.empty((0, 3))
    if "cell" in fields:
        periodic = np.broadcast_to(np.ravel(fields.get("pbc", True)), 3).astype(bool)
        lattice = np.reshape(fields["cell"], (3, 3))[periodic]
    if len(lattice):
        edges = None  # periodic edges always come from the cutoff
    elif np.any(fields.get("shift", 0)):
        raise InputError("periodic edges need a cell")
    graph = Graph.from_arrays(
        fields["z"], fields["pos"], () if edges is None else edges, fields.get("vectors"), lattice
    )
    tolerance = DEFAULT_TOLERANCE if np.asarray(fields["pos"]).dtype == np.float32 else EXACT
    return Frame(graph, tolerance, fields, has_edges=edges is not None)
