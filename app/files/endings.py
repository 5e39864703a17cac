"""Which files make up a data set that is given as a folder or a glob."""

import glob
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from app.errors import InputError
from app.files.format_table import DEEPMD, PICKLE, holds_structures
from app.files.formats.pickled import REASON
from app.files.source import DAMAGED, Source


@dataclass(frozen=True)
class Listing:
    files: list[str]
    passed_over: list[str]  # in a folder, and of no known format


def listing(path: str, format: str | None = None) -> Listing:
    """A file, all structure files in and below a folder, or the matches of a glob."""
    place = Path(path).expanduser()
    if place.is_dir():
        return _of_a_folder(path, takes_all=format is not None)
    if place.exists() or not re.search(r"[*?[]", path):
        return Listing([path], [])
    matches = sorted(glob.glob(str(place), recursive=True), key=_natural)  # noqa: PTH207
    if not matches:
        raise InputError(f"No file matches {path}.")
    files = [match for match in matches if _counts_as_a_file(Path(match))]
    if files:
        return Listing(files, [])
    folders = [listing(match, format) for match in matches]
    return Listing(
        [file for folder in folders for file in folder.files],
        [file for folder in folders for file in folder.passed_over],
    )


def companions_of(files: Iterable[str]) -> set[Path]:
    """The files that are read along with these, as CP2K's forces are with its positions."""
    from app.files.formats.cp2k import companions

    sources = [Source(Path(file).expanduser()) for file in files]
    trajectories = [source for source in sources if "-pos-" in source.plain_name]
    return {path.resolve() for source in trajectories for path in companions(source)}


def _of_a_folder(folder: str, takes_all: bool) -> Listing:
    files = []
    passed_over = []
    for file in sorted(map(str, _inside(Path(folder).expanduser())), key=_natural):
        if takes_all or _belongs(file):
            files.append(file)
        else:
            passed_over.append(file)
    if files:
        return Listing(files, passed_over)
    for file in passed_over:
        if Source(Path(file)).ending in PICKLE.endings:
            raise InputError(f"{file}: {REASON}.")
    raise InputError(f"The folder {folder} has no file of a known format. Try --format.")


def _belongs(file: str) -> bool:
    try:
        return holds_structures(Source(Path(file)))
    except (InputError, *DAMAGED):
        return True  # so that reading it names the fault


def _inside(folder: Path) -> Iterator[Path]:
    """Its files, at any depth."""
    if _counts_as_a_file(folder):
        yield folder
        return
    for path in folder.iterdir():
        is_hidden = path.name.startswith((".", "__MACOSX"))
        if not is_hidden and (_counts_as_a_file(path) or not path.is_symlink()):
            yield from _inside(path)


def _counts_as_a_file(path: Path) -> bool:
    """A DeePMD system does."""
    return not path.is_dir() or DEEPMD.shows_in(Source(path))


def _natural(name: str) -> list[str | int]:
    """So that frame_9 comes before frame_10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
