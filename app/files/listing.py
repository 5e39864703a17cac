"""Which files make up a data set that is given as a folder or a glob."""

import glob
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from app.errors import InputError
from app.files.format_table import DEEPMD, PICKLE, holds_structures
from app.files.formats import pickled
from app.files.source import DAMAGED, SourceFile


@dataclass(frozen=True)
class FileList:
    """The files of a data set.

    Attributes:
        files: Those to read, in order. The folder of a DeePMD system counts as one.
        passed_over: Those that lie in its folders and have no known format.
    """

    files: list[str]
    passed_over: list[str]


def listing(path: str, format: str | None = None) -> FileList:
    """List the files that a path stands for.

    Args:
        path: A file, a folder that is searched at any depth, or a glob.
        format: The value of `--format`. With it, every file in a folder counts.
    """
    place = Path(path).expanduser()
    if place.is_dir():
        return _of_a_folder(path, takes_all=format is not None)
    is_glob = re.search(r"[*?[]", path) and not place.exists()
    if not is_glob:
        return FileList([path], [])

    matches = sorted(glob.glob(str(place), recursive=True), key=_natural_order)  # noqa: PTH207
    if not matches:
        raise InputError(f"No file matches {path}.")
    files = [match for match in matches if _counts_as_a_file(Path(match))]
    if files:
        return FileList(files, [])
    passed_over = []
    for folder in matches:
        contents = listing(folder, format)
        files += contents.files
        passed_over += contents.passed_over
    return FileList(files, passed_over)


def companions_of(files: Iterable[str]) -> set[Path]:
    """The files that are read along with these, as CP2K's forces are with its positions."""
    from app.files.formats.cp2k import companions

    paths = set()
    for file in files:
        for path in companions(SourceFile(Path(file).expanduser())):
            paths.add(path.resolve())
    return paths


def _of_a_folder(folder: str, takes_all: bool) -> FileList:
    contents = [str(path) for path in _files_below(Path(folder).expanduser())]
    files = []
    passed_over = []
    for file in sorted(contents, key=_natural_order):
        if takes_all or _belongs_to_the_set(file):
            files.append(file)
        else:
            passed_over.append(file)
    if files:
        return FileList(files, passed_over)
    for file in passed_over:
        if SourceFile(Path(file)).ending in PICKLE.endings:
            raise InputError(f"{file}: {pickled.REASON}.")
    raise InputError(f"The folder {folder} has no file of a known format. Try --format.")


def _belongs_to_the_set(file: str) -> bool:
    try:
        return holds_structures(SourceFile(Path(file)))
    except (InputError, *DAMAGED):
        return True  # so that reading it names the fault


def _files_below(path: Path) -> Iterator[Path]:
    """At any depth. Hidden files are left out, and links to folders are not followed."""
    if _counts_as_a_file(path):
        yield path
        return
    for child in path.iterdir():
        is_hidden = child.name.startswith((".", "__MACOSX"))
        if not is_hidden and (_counts_as_a_file(child) or not child.is_symlink()):
            yield from _files_below(child)


def _counts_as_a_file(path: Path) -> bool:
    """Whether it is a file, or the folder of a DeePMD system."""
    return not path.is_dir() or DEEPMD.shows_in(SourceFile(path))


def _natural_order(name: str) -> list[str | int]:
    """A key for sorting, by which frame_9 comes before frame_10."""
    parts = re.split(r"([0-9]+)", name)  # text and digits in turn
    parts[1::2] = [int(digits) for digits in parts[1::2]]
    return parts
