"""The groups of an HDF5 file that hold conformers, and a copy of them that lacks some."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import h5py

from app.errors import InputError, one_line
from app.files.signs import HDF5_POSITIONS
from app.files.source import MAX_UNPACKED_FILE, SourceFile
from app.stored import replacing

ELEMENTS = ("atomic_numbers", "species")
HIGH_ENERGY = ("coordinatesHE", "energiesHE")  # ANI-1's conformers that its authors set aside

Datasets = dict[str, h5py.Dataset]  # the arrays of a group by key, still on disk


class ConformerRow(NamedTuple):
    """Where a conformer lies: its file, the name of its group, and its row there."""

    file: Path
    group: str
    row: int


@contextmanager
def opened(source: SourceFile) -> Iterator[h5py.File]:
    """Open a file for reading, and turn h5py's errors about its contents into a message."""
    with source.on_disk(MAX_UNPACKED_FILE) as path:
        try:
            with h5py.File(path, "r") as file:
                yield file
        except (OSError, KeyError, RuntimeError, TypeError) as error:
            if getattr(error, "errno", None):  # such as a full disk
                raise
            raise InputError(f"it is not a whole HDF5 file ({one_line(error):.200})") from error


def groups_with_positions(group: h5py.Group, seen: set) -> Iterator[tuple[str, Datasets]]:
    """Yield the name and the arrays of each group that has positions. No other file is opened.

    Args:
        group: The file, or a group in it.
        seen: The ids of the groups visited so far, since a group may hold itself.
    """
    seen.add(group.id)
    arrays = {}
    for name in group:
        link = group.get(name, getlink=True)
        if isinstance(link, h5py.ExternalLink):
            raise InputError(f"{name} is a link to another file, which is not followed")
        if isinstance(link, h5py.SoftLink):  # it may lead through such a link
            raise InputError(f"{name} is a soft link, which is not followed")
        member = group[name]
        if isinstance(member, h5py.Group) and member.id not in seen:
            yield from groups_with_positions(member, seen)
        elif isinstance(member, h5py.Dataset):
            if member.is_virtual or member.external:
                raise InputError(f"{name} keeps its numbers in other files, which are not opened")
            arrays[name] = member
    if any(key in arrays for key in HDF5_POSITIONS):
        yield group.name.strip("/"), arrays


def positions_key(arrays: Datasets) -> str:
    """The key under which a group has its positions."""
    return next(key for key in HDF5_POSITIONS if key in arrays)


def has_rows(key: str, array: h5py.Dataset, conformers: int) -> bool:
    """Whether an array has a row for each conformer, and does not hold for all of them."""
    if array.ndim == 0 or len(array) != conformers or key in HIGH_ENERGY:
        return False
    if key in ELEMENTS:
        return array.ndim == 2
    is_one_text = array.dtype == "S1"  # ANI-1 stores a SMILES letter by letter
    is_one_box = (key, array.ndim) in (("cell", 2), ("pbc", 1))
    return not is_one_text and not is_one_box


def records(source: SourceFile) -> Iterator[ConformerRow]:
    """Yield the place of each conformer."""
    with opened(source) as file:
        for name, arrays in groups_with_positions(file, set()):
            positions = arrays[positions_key(arrays)]
            if not positions.size:
                continue
            for row in range(len(positions)):
                yield ConformerRow(source.path, name, row)


def write(path: Path, kept: Iterable[ConformerRow]) -> None:
    """Write the groups that keep a conformer, with all their arrays and attributes."""
    if SourceFile(path).is_compressed:
        raise InputError(f"Cannot write {path}: an HDF5 file is not compressed as a whole.")
    with TemporaryDirectory(dir=path.parent) as folder, replacing(path) as target:
        draft = Path(folder, path.name)
        with h5py.File(draft, "w") as copy:
            for file, conformers in groupby(kept, lambda conformer: conformer.file):
                _copy_file(file, copy, conformers)
        with draft.open("rb") as finished:
            shutil.copyfileobj(finished, target)


def _copy_file(file: Path, copy: h5py.File, kept: Iterable[ConformerRow]) -> None:
    with opened(SourceFile(file)) as original:
        copy.attrs.update(original.attrs)
        for name, conformers in groupby(kept, lambda conformer: conformer.group):
            rows = [conformer.row for conformer in conformers]
            _copy_group(original[f"/{name}"], copy.require_group(f"/{name}"), rows)


def _copy_group(group: h5py.Group, copy: h5py.Group, rows: list[int]) -> None:
    arrays = {key: member for key, member in group.items() if isinstance(member, h5py.Dataset)}
    if any(key in copy for key in arrays):
        raise InputError(f"Two files have a group {group.name}. Write them one by one, or as .xyz.")
    conformers = len(arrays[positions_key(arrays)])
    copy.attrs.update(group.attrs)
    for key, array in arrays.items():
        if has_rows(key, array, conformers):
            # Without the rows' own type, text would become Python objects.
            copy.create_dataset(key, data=array[()][rows], dtype=array.dtype)
            copy[key].attrs.update(array.attrs)
        else:
            group.copy(array, copy, key)
