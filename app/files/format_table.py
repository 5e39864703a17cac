"""The table of formats: one row a format, and the only place that picks a file's reader."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from app.errors import InputError
from app.files import signs
from app.files.frame import Unparsed
from app.files.source import Source


@dataclass(frozen=True)
class Format:
    """
    Args:
        name: What `--format` takes, besides the `endings` and the `other_names`.
        endings: Of its files, in lower case.
        reader: The module in `formats/` with its `read`, which is imported when it is needed.
        writer: The module with its `records` and `write`, if a set can be copied in this format.
        recognises: Tells it from other formats with the same ending, and knows it under any other.
        file_names: Patterns of names that tell it in place of an ending.
        needs_sign: Its endings are common, so in a folder a file counts only if it is recognised.
        is_folder: A data set in this format is a folder.
        extra: The optional package that reading it needs.
    """

    name: str
    endings: tuple[str, ...]
    reader: str
    writer: str | None = None
    recognises: Callable[[Source], bool] | None = None
    file_names: tuple[str, ...] = ()
    other_names: tuple[str, ...] = ()
    needs_sign: bool = False
    is_folder: bool = False
    extra: str | None = None

    def read(self, source: Source) -> Iterator[Unparsed]:
        if self.extra and not find_spec(self.extra.replace("-", "_")):
            raise InputError(f"reading this format needs an extra (pip install {self.extra})")
        return _module(self.reader).read(source)

    def writing_module(self) -> ModuleType:
        assert self.writer is not None
        return _module(self.writer)

    def shows_in(self, source: Source) -> bool:
        return self.recognises is not None and self.recognises(source)

    def has_the_name_of(self, source: Source) -> bool:
        return any(fnmatchcase(source.plain_name, pattern) for pattern in self.file_names)


PICKLE = Format(
    "pickle", ("pkl", "pickle", "pckl", "p", "pt", "pth"), "pickled", recognises=signs.is_pickle
)
XYZ = Format("xyz", ("xyz", "extxyz"), "xyz")
DEEPMD = Format("deepmd", (), "deepmd", "deepmd", recognises=signs.is_deepmd, is_folder=True)
THROUGH_ASE = Format("ase", (), "through_ase", recognises=signs.has_a_name_of_ase)

# Of the rows that share an ending, the first that recognises a file reads it, and else the last.
# fmt: off
FORMATS = (
    DEEPMD,
    PICKLE,
    Format("output", ("md", "log", "out", "in", "dat", "data", "config", "restart", "py"),
           "through_ase", recognises=signs.never, needs_sign=True),
    Format("cp2k", ("xyz", "extxyz"), "cp2k", recognises=signs.is_cp2k_trajectory),
    XYZ,
    Format("cif", ("cif", "mmcif"), "cif"),
    Format("pdb", ("pdb", "ent"), "pdb", other_names=("proteindatabank",)),
    Format("sdf", ("sdf", "mol"), "sdf", "sdf", extra="rdkit"),
    Format("mol2", ("mol2",), "mol2", "mol2"),
    Format("gromacs", ("gro",), "gro", "gro"),
    Format("graph6", ("g6", "graph6"), "graph6"),
    Format("poscar", ("vasp", "poscar", "contcar"), "poscar",
           file_names=("*POSCAR*", "*CONTCAR*", "*CENTCAR*")),
    Format("vasp-out", ("outcar",), "outcar", recognises=signs.is_outcar, file_names=("*OUTCAR*",)),
    Format("vasp-xml", (), "vasprun", recognises=signs.is_vasprun, file_names=("*vasp*.xml",)),
    Format("ml_ab", ("ml_ab",), "ml_ab", file_names=("*[Mm][Ll]_[Aa][Bb]*",)),
    Format("gaussian-out", (), "gaussian", recognises=signs.is_gaussian_log,
           other_names=("gaussian", "log")),
    Format("gamess-us-out", (), "gamess", recognises=signs.is_gamess_output),
    Format("espresso-out", ("pwo",), "espresso", recognises=signs.is_espresso_output),
    Format("lammps-dump-text", ("lammpstrj", "dump"), "lammps", recognises=signs.is_lammps_dump),
    Format("lammps-data", (), "lammps_data", recognises=signs.is_lammps_data),
    Format("n2p2", (), "n2p2", recognises=signs.is_n2p2, other_names=("runnerdata", "data")),
    Format("mlip", ("cfg",), "mlip", "mlip", recognises=signs.is_mlip, other_names=("mtp",)),
    Format("cfg", ("cfg",), "through_ase"),  # AtomEye's
    Format("db", ("db",), "ase_db", "ase_db"),
    Format("aselmdb", ("aselmdb",), "ase_db", "ase_db", extra="ase-db-backends"),
    Format("npz", ("npz",), "npz", recognises=signs.is_npz_of_frames, needs_sign=True),
    Format("hdf5", ("h5", "hdf5", "hdf"), "hdf5", "hdf5", recognises=signs.is_hdf5_of_frames,
           other_names=("spice", "ani"), needs_sign=True),
    Format("parquet", ("parquet", "pq"), "parquet", "parquet",
           recognises=signs.is_parquet_of_frames, other_names=("colabfit",), needs_sign=True),
    Format("csv", ("csv",), "cif_table", "cif_table", recognises=signs.is_table_of_cifs,
           needs_sign=True),
    Format("fitsnap", ("json",), "fitsnap", recognises=signs.is_fitsnap, needs_sign=True),
    Format("ase-json", ("json",), "ase_db", "ase_db", recognises=signs.is_ase_json,
           needs_sign=True),
    Format("pymatgen", ("json", "jsonl"), "pymatgen_json", "pymatgen_json",
           recognises=signs.is_pymatgen, needs_sign=True),
    Format("pair", ("json",), "pair_json", recognises=signs.is_pair_file, needs_sign=True),
    THROUGH_ASE,
)
# fmt: on


def format_of(source: Source) -> Format:
    """By `--format` or by the file's ending, or else by its name, or else by what it holds."""
    for row in (DEEPMD, PICKLE):  # whatever they are called
        if row.shows_in(source):
            return row
    named = _named(source.hints.format) if source.hints.format else _with_ending(source.ending)
    for row in named:
        if row.recognises is None or row.recognises(source):
            return row
    if not source.hints.format:
        for row in FORMATS:
            if row.has_the_name_of(source):
                return row
        for row in FORMATS:
            if row.shows_in(source):
                return row
    return named[-1] if named else THROUGH_ASE


def holds_structures(source: Source) -> bool:
    """Whether a file that lies in a folder belongs to the data set. Its name must say so."""
    rows = [row for row in _with_ending(source.ending) if row is not PICKLE]
    if any(not row.needs_sign or row.shows_in(source) for row in rows):
        return True
    if DEEPMD.shows_in(source) or any(row.has_the_name_of(source) for row in FORMATS):
        return True
    return signs.has_a_name_of_ase(source) or (not rows and signs.has_an_ending_of_ase(source))


def _with_ending(ending: str) -> list[Format]:
    return [row for row in FORMATS if ending in row.endings]


def _named(name: str) -> list[Format]:
    name = name.lower().lstrip(".")
    return [row for row in FORMATS if name in (row.name, *row.endings, *row.other_names)]


def _module(name: str) -> ModuleType:
    return import_module(f"app.files.formats.{name}")
