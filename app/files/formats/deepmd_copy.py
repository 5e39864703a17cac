"""A copy of DeePMD's systems that lacks some frames, and has all their other files."""

import shutil
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.errors import InputError
from app.files.formats.deepmd_files import (
    OF_A_FRAME,
    OF_EACH_ATOM,
    arrays_with_rows,
    coordinates,
    set_folders,
)
from app.files.precision import DEFAULT_TOLERANCE
from app.files.source import SourceFile
from app.geometry.graph import Array
from app.stored import replacing_folder

KeptRows = dict[Path, list[int]]  # by the folder of each set


class DeepmdRow(NamedTuple):
    """Where a frame lies: its system, the folder of its set, and its row there."""

    system: Path
    folder: Path
    row: int


def records(source: SourceFile) -> Iterator[DeepmdRow]:
    """Yield the place of each frame of a system."""
    system = source.path.resolve()
    for folder in set_folders(system):
        for row in range(len(coordinates(folder, system))):
            yield DeepmdRow(system, folder, row)


def write(path: Path, kept: Iterable[DeepmdRow], root: Path) -> None:
    """Write the same tree of folders, with fewer rows.

    Args:
        path: The new folder.
        kept: The frames that stay.
        root: The folder in or below which all systems of the input lie.
    """
    with replacing_folder(path) as draft:
        for system, frames in groupby(kept, lambda frame: frame.system):
            rows: KeptRows = {folder: [] for folder in set_folders(system)}
            for frame in frames:
                rows[frame.folder].append(frame.row)
            _write_system(draft / system.relative_to(root), system, rows, draft)


def _write_system(target: Path, system: Path, rows: KeptRows, draft: Path) -> None:
    """Every file that has no row for each frame is copied as it is."""
    thinned = _files_to_thin(system, rows)
    emptied = [folder for folder, kept in rows.items() if not kept]
    left_out = {*thinned, *emptied, draft.parent.resolve()}  # the copy may lie inside the system
    _copy_tree(system, target, left_out)

    for file, (values, kept) in thinned.items():
        if not kept:
            continue
        copy = target / file.relative_to(system)
        if file.suffix == ".npy":
            np.save(copy, values[kept])
        else:
            np.savetxt(copy, values[kept], "%s")


def _files_to_thin(system: Path, rows: KeptRows) -> dict[Path, tuple[Array, list[int]]]:
    """By file: its array, and the rows of it that stay."""
    thinned = {}
    for folder, kept in rows.items():
        for file, values in arrays_with_rows(folder, system).items():
            thinned[file] = (values, kept)
    has_sets = system not in rows
    if has_sets and _raw_files_match_the_sets(system):
        kept = _rows_through_all_sets(system, rows)
        names = {file.stem for file in thinned} | OF_A_FRAME.keys() | OF_EACH_ATOM.keys()
        for file, values in arrays_with_rows(system, system).items():
            if file.stem in names:
                thinned[file] = (values, kept)
    return thinned


def _raw_files_match_the_sets(system: Path) -> bool:
    """Whether the system has the same frames as text too, as dpdata and DP-GEN leave them."""
    in_sets = np.concatenate([coordinates(folder, system) for folder in set_folders(system)])
    try:
        as_text = coordinates(system, system)
    except InputError:
        return False
    return as_text.shape == in_sets.shape and np.allclose(as_text, in_sets, atol=DEFAULT_TOLERANCE)


def _rows_through_all_sets(system: Path, rows: KeptRows) -> list[int]:
    numbers: list[int] = []
    start = 0
    for folder, kept in rows.items():
        numbers += [start + row for row in kept]
        start += len(coordinates(folder, system))
    return numbers


def _copy_tree(folder: Path, target: Path, left_out: set[Path]) -> None:
    """Unlike `shutil.copytree`, this leaves the copy of a read-only folder writable."""
    target.mkdir(parents=True, exist_ok=True)
    for path in set(folder.iterdir()) - left_out:
        if path.is_file():
            shutil.copyfile(path, target / path.name)
        elif path.is_dir() and (not path.is_symlink() or path.match("set.*")):
            _copy_tree(path, target / path.name, left_out)
