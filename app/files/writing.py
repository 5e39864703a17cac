"""Pairs, and frames in their own format or as extended XYZ, which keeps every label and array."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from app.errors import InputError
from app.files.endings import companions_of
from app.files.format_table import XYZ, Format, format_of
from app.files.formats.pair_json import as_entry
from app.files.formats.xyz_text import as_text
from app.files.frame import Frame
from app.files.hints import Hints, as_flag
from app.files.source import DAMAGED, Source, write_records
from app.geometry.graph import Pair
from app.stored import FORMAT_VERSION, Json, require_writable, write_json


def check_destination(path: Path, kept: Sequence[Source], inputs: Sequence[str]) -> None:
    """Refuse a file for the cleaned set before the scan begins.

    Args:
        path: The file, or the folder of a format that is one.
        kept: The files whose frames are written.
        inputs: All files that are read.
    """
    if not is_xyz(path):
        _require_their_format(path, kept)
        flags = _converting_flags(kept[0].hints)
        if flags:
            raise InputError(
                f"Cannot write {path}: a copy in the input's format keeps its numbers, and would "
                f"be misread without {' and '.join(flags)}. End its name in .xyz to convert them."
            )
    require_writable(path, [*inputs, *map(str, companions_of(inputs))])


def is_xyz(path: Path) -> bool:
    return Source(path).ending in XYZ.endings


def _require_their_format(path: Path, sources: Sequence[Source]) -> None:
    ending = _shared_ending(sources)
    is_file_for_a_folder = ending == "" and path.is_file()
    if Source(path).ending != ending or is_file_for_a_folder:
        same = {None: "", "": ", or name a folder"}.get(
            ending, f", or in .{ending} as the input does"
        )
        raise InputError(
            f"Cannot write {path}: end its name in .xyz or .extxyz{same}. Another format "
            "would not keep every label and per-atom array."
        )
    if path.is_dir():
        raise InputError(f"Cannot write {path}: that folder exists. Choose another name.")


def _shared_ending(sources: Sequence[Source]) -> str | None:
    """Of the one format that all these have, if it has a writer. That of a folder is empty."""
    kinds = set()
    for source in sources:
        try:
            kinds.add((format_of(Source(source.path, source.hints)), source.ending))
        except DAMAGED as error:
            raise InputError(f"Cannot read {source.path}: {error}.") from error
    formats = {row for row, _ in kinds}
    if len(formats) == 1 and next(iter(formats)).is_folder:
        return ""
    if len(kinds) != 1:
        return None
    [(row, ending)] = kinds
    if row.writer is None:
        return None
    return "sdf" if ending == "mol" else ending


def _converting_flags(hints: Hints) -> list[str]:
    names = ["energy_unit", "forces_unit", "stress_unit", "flip"]
    if hints.units != 1:
        names.append("units")
    return [as_flag(name) for name in names if getattr(hints, name)]


def write_frames(path: Path, frames: Iterable[Frame]) -> None:
    """A frame from an XYZ file is copied as it stood there, unless reading it changed it."""
    write_records(path, (frame.text or as_text(frame) for frame in frames))


def copy_frames(path: Path, sources: Sequence[Source], kept: Collection[int]) -> None:
    """In the sources' own format, each as it stood there. Frames count through all sources."""
    row = format_of(sources[0])
    records = (record for number, record in enumerate(_records(row, sources)) if number in kept)
    if row.is_folder:
        root = Path(os.path.commonpath([source.path.resolve() for source in sources]))
        row.writing_module().write(path, records, root)
    else:
        row.writing_module().write(path, records)


def _records(row: Format, sources: Sequence[Source]) -> Iterator[Any]:
    for source in sources:
        fresh = Source(source.path, source.hints)
        for record in row.writing_module().records(fresh):
            yield record
            fresh.unpacked = 0


def write_pair(path: Path, pair: Pair, facts: Json) -> None:
    """As a pair JSON, or as two frames of extended XYZ, which name any cutoff."""
    if path.suffix == ".json":
        write_json(path, {"about": pair.about, **facts, "graphs": list(map(as_entry, pair.graphs))})
        return
    cutoff = {} if pair.graphs[0].cutoff is None else {"cutoff": pair.graphs[0].cutoff}
    properties = {"format_version": FORMAT_VERSION, **cutoff, **facts}
    write_frames(path, [Frame(graph, properties=properties) for graph in pair.graphs])
