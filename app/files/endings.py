"""The table of formats: which reader takes which file, and which files make up a data set."""

import glob
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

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
    **dict.fromkeys(["outcar", "vasp-out"], "outcar"),
    **dict.fromkeys(["gro", "gromacs"], "gro"),
    **dict.fromkeys(["db", "aselmdb"], "ase_db"),
    **dict.fromkeys(["jsonl", "pymatgen"], "pymatgen_json"),
    **dict.fromkeys(["mlip", "mtp"], "mlip"),
    "json": "pair_json",
    "npz": "npz",
    "mol2": "mol2",
    "csv": "cif_table",
    "ml_ab": "ml_ab",
    "deepmd": "deepmd",
}
# Endings that several formats share: what shows in the first bytes, and the reader that this means.
BY_CONTENT = {
    "cfg": (rb"(?i)BEGIN_CFG", "mlip"),
    "json": (rb'(?s)\A(?!.*"graphs").*"(sites|@module|structures?)"', "pymatgen_json"),
}
ASE_ENDINGS = {"log": "gaussian-out", "data": "runnerdata"}  # what `--format` means by them
# In a folder these are seldom structures, though ASE has a reader for each.
TOO_COMMON = {"md", "log", "out", "in", "dat", "data", "config", "restart", "py"}


@dataclass(frozen=True)
class Listing:
    files: list[str]
    passed_over: list[str]  # in a folder, and of no known format


def format_of(source: Source) -> ModuleType:
    return import_module(f"app.files.formats.{_reader(source)}")


def _reader(source: Source) -> str:
    """By `--format`, or else by the file's name, or else by what ASE makes of its first bytes."""
    if _is_deepmd(source.path):
        return "deepmd"
    name = source.hints.format or ("ml_ab" if _is_ml_ab(source) else ending(source))
    if shown := _by_content(source, name):
        return shown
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
        files = sorted(map(str, _inside(place)), key=_natural)
        known = {file: format is not None or _is_structure(Source(Path(file))) for file in files}
        if not any(known.values()):
            raise InputError(f"The folder {path} has no file of a known format. Try --format.")
        return Listing([f for f in files if known[f]], [f for f in files if not known[f]])
    if place.exists() or not re.search(r"[*?[]", path):
        return Listing([path], [])
    matches = sorted(glob.glob(str(place), recursive=True), key=_natural)  # noqa: PTH207
    files = [match for match in matches if not Path(match).is_dir() or _is_deepmd(Path(match))]
    if not matches:
        raise InputError(f"No file matches {path}.")
    if files:
        return Listing(files, [])
    folders = [listing(match, format) for match in matches]
    return Listing(
        [file for folder in folders for file in folder.files],
        [file for folder in folders for file in folder.passed_over],
    )


def _inside(folder: Path) -> Iterator[Path]:
    """Its files, at any depth. A DeePMD system counts as one."""
    if _is_deepmd(folder):
        yield folder
        return
    for path in (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))):
        if not path.is_dir() or _is_deepmd(path):
            yield path
        elif not path.is_symlink():
            yield from _inside(path)


def _by_content(source: Source, name: str) -> str | None:
    sign = BY_CONTENT.get(name.lower())
    return sign[1] if sign and re.search(sign[0], source.head()) else None


def _is_deepmd(path: Path) -> bool:
    return (path / "type.raw").is_file()


def _is_ml_ab(source: Source) -> bool:
    return "ML_AB" in source.plain_name.upper() and ending(source) not in READERS


def _is_structure(source: Source) -> bool:
    if ending(source) in ("csv", "jsonl"):  # most hold something else
        return bool(re.search(rb'_cell_length_a|"sites"', source.head()))
    if _by_content(source, ending(source)):
        return True
    if ending(source) in READERS or _is_deepmd(source.path) or _is_ml_ab(source):
        return True
    from ase.io.formats import extension2format, ioformats

    if ending(source) in extension2format.keys() - TOO_COMMON:
        return extension2format[ending(source)].can_read
    return any(known.match_name(source.plain_name) for known in ioformats.values())


def ending(source: Source) -> str:
    return Path(source.plain_name).suffix[1:].lower()


def _natural(name: str) -> list[str | int]:
    """So that frame_9 comes before frame_10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
