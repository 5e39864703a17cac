"""Writing pairs, and frames in their own format or as extended XYZ, which keeps every label."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from app.errors import InputError
from app.files.format_table import PAIR, XYZ, Format, format_of
from app.files.formats.pair_json import as_entry
from app.files.formats.xyz_text import as_text
from app.files.frame import Frame
from app.files.hints import Hints, as_flag
from app.files.listing import companions_of
from app.files.source import DAMAGED, SourceFile, write_records
from app.geometry.graph import Pair
from app.stored import FORMAT_VERSION, Json, require_writable, write_json

FOLDER = ""  # in place of the ending of a format that is a folder


def check_destination(path: Path, kept: Sequence[SourceFile], inputs: Sequence[str]) -> None:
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
    companions = [str(companion) for companion in companions_of(inputs)]
    require_writable(path, [*inputs, *companions])


def is_xyz(path: Path) -> bool:
    """Whether a file of this name is written as extended XYZ."""
    return SourceFile(path).ending in XYZ.endings


def write_frames(path: Path, frames: Iterable[Frame]) -> None:
    """Write frames as extended XYZ.

    A frame from an XYZ file is copied as it stood there, unless reading it changed it.
    """
    write_records(path, (frame.text or as_text(frame) for frame in frames))


def copy_frames(path: Path, sources: Sequence[SourceFile], kept: Collection[int]) -> None:
    """Copy some frames in their own format, each as it stood in its file.

    Args:
        path: Where to write, as `check_destination` has allowed.
        sources: The files, which have one format.
        kept: The numbers of the frames to copy, counted from 0 through all the files.
    """
    format = format_of(sources[0])
    numbered = enumerate(_records(format, sources))
    records = (record for number, record in numbered if number in kept)
    if format.is_folder:
        root = os.path.commonpath([source.path.resolve() for source in sources])
        format.writing_module().write(path, records, Path(root))
    else:
        format.writing_module().write(path, records)


def write_pair(path: Path, pair: Pair, facts: Json) -> None:
    """Write a pair, so that `read_pair` gives it the same edges again.

    Args:
        path: A `.json` lists the edges. Any other file gets two frames of extended XYZ, which name
            the cutoff if there is one.
        pair: The two graphs.
        facts: Further values to store with them, by key.
    """
    if path.suffix[1:] in PAIR.endings:
        graphs = [as_entry(graph) for graph in pair.graphs]
        write_json(path, {"about": pair.about, **facts, "graphs": graphs})
        return
    properties: Json = {"format_version": FORMAT_VERSION}
    if pair.graphs[0].cutoff is not None:
        properties["cutoff"] = pair.graphs[0].cutoff
    properties |= facts
    write_frames(path, [Frame(graph, properties=properties) for graph in pair.graphs])


def _require_their_format(path: Path, sources: Sequence[SourceFile]) -> None:
    ending = _shared_ending(sources)
    is_file_for_a_folder = ending == FOLDER and path.is_file()
    if SourceFile(path).ending != ending or is_file_for_a_folder:
        advice = "end its name in .xyz or .extxyz"
        if ending == FOLDER:
            advice += ", or name a folder"
        elif ending is not None:
            advice += f", or in .{ending} as the input does"
        raise InputError(
            f"Cannot write {path}: {advice}. Another format would not keep every label and "
            "per-atom array."
        )
    if path.is_dir():
        raise InputError(f"Cannot write {path}: that folder exists. Choose another name.")


def _shared_ending(sources: Sequence[SourceFile]) -> str | None:
    """The ending for a copy of these files. None unless they share a format that has a writer."""
    formats = set()
    endings = set()
    for source in sources:
        try:
            formats.add(format_of(SourceFile(source.path, source.hints)))
        except DAMAGED as error:
            raise InputError(f"Cannot read {source.path}: {error}.") from error
        endings.add(source.ending)
    if len(formats) != 1:
        return None
    [format] = formats
    if format.is_folder:
        return FOLDER
    if format.writer is None or len(endings) != 1:
        return None
    [ending] = endings
    if ending == "mol":  # which holds only one molecule
        return "sdf"
    return ending


def _converting_flags(hints: Hints) -> list[str]:
    """The flags that the user gave and that change the file's numbers."""
    names = ["energy_unit", "forces_unit", "stress_unit", "flip"]
    if hints.units != 1:
        names.append("units")
    return [as_flag(name) for name in names if getattr(hints, name)]


def _records(format: Format, sources: Sequence[SourceFile]) -> Iterator[Any]:
    for source in sources:
        fresh = SourceFile(source.path, source.hints)
        for record in format.writing_module().records(fresh):
            yield record
            fresh.unpacked = 0
