"""The table of formats: which reader takes which file, and which files make up a data set."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path

from app.errors import InputError
from app.files.source import Source

OTHERS = "through_ase"
# From an ending, which `--format` also takes, to the reader in `formats/`.
READERS = {
    **dict.fromkeys(["xyz", "extxyz"], "xyz"),
    **dict.fromkeys(["mol", "sdf"], "sdf"),
    **dict.fromkeys(["pdb", "ent", "proteindatabank"], "pdb"),
    **dict.fromkeys(["cif", "mmcif"], "cif"),
    **dict.fromkeys(["lammpstrj", "dump", "lammps-dump-text"], "lammps"),
    "lammps-data": "lammps_data",
    **dict.fromkeys(["runnerdata", "n2p2"], "n2p2"),
    **dict.fromkeys(["gaussian-out", "gaussian"], "gaussian"),
    **dict.fromkeys(["poscar", "contcar", "vasp"], "poscar"),
    **dict.fromkeys(["g6", "graph6"], "graph6"),
    "json": "pair_json",
    "npz": "npz",
    "db": "ase_db",
}
ASE_ENDINGS = {"log": "gaussian-out", "data": "runnerdata"}  # what `--format` means by them
# In a folder these are seldom structures, though ASE has a reader for each.
TOO_COMMON = {"md", "log", "out", "in", "dat", "data", "config", "restart", "py"}


@dataclass(frozen=True)
class Listing:
    files: list[str]
    passed_over: list[str]  # in a folder, and of no known format


def reader_for(source: Source) -> str:
    """By `--format`, or else by the file's name, or else by what ASE makes of its first bytes."""
    name = source.hints.format or _ending(source)
    if not source.hints.format and name not in READERS:
        from app.files.formats.through_ase import guessed_format

        name = guessed_format(source)
    name = name.lower().lstrip(".")
    reader = READERS.get(ASE_ENDINGS.get(name, name), OTHERS)
    return "cp2k" if reader == "xyz" and "-pos-" in source.plain_name else reader


def listing(path: str, format: str | None = None) -> Listing:
    """A file, all structure files in and below a folder, or the matches of a glob."""
    place = Path(path).expanduser()
    if place.is_dir():
        inside = (file for file in place.rglob("*") if not _is_hidden(file.relative_to(place)))
        files = sorted((str(file) for file in inside if not file.is_dir()), key=_natural)
        known = {file: format is not None or _is_structure(Source(Path(file))) for file in files}
        if not any(known.values()):
            raise InputError(f"The folder {path} has no file of a known format. Try --format.")
        return Listing([f for f in files if known[f]], [f for f in files if not known[f]])
    if place.exists() or not re.search(r"[*?[]", path):
        return Listing([path], [])
    matches = sorted(glob.glob(str(place), recursive=True), key=_natural)  # noqa: PTH207
    files = [match for match in matches if not Path(match).is_dir()]
    if not matches:
        raise InputError(f"No file matches {path}.")
    if files:
        return Listing(files, [])
    folders = [listing(match, format) for match in matches]
    return Listing(
        [file for folder in folders for file in folder.files],
        [file for folder in folders for file in folder.passed_over],
    )


def _is_structure(source: Source) -> bool:
    if _ending(source) in READERS:
        return True
    from ase.io.formats import extension2format, ioformats

    if _ending(source) in extension2format.keys() - TOO_COMMON:
        return extension2format[_ending(source)].can_read
    return any(known.match_name(source.plain_name) for known in ioformats.values())


def _ending(source: Source) -> str:
    return Path(source.plain_name).suffix[1:].lower()


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _natural(name: str) -> list[str | int]:
    """So that frame_9 comes before frame_10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
