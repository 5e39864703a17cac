"""The table of formats: one row a format, and the only place that picks a file's reader."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from app.errors import InputError
from app.files import signs
from app.files.frame import Unparsed
from app.files.source import SourceFile


@dataclass(frozen=True)
class Format:
    """One row of the table.

    Attributes:
        name: What `--format` takes, besides the `endings` and the `other_names`.
        endings: Of its files, in lower case.
        reader: The module in `formats/` with its `read`, which is imported when it is needed.
        writer: The module with its `records` and `write`, if a set can be copied in this format.
        recognises: Tells it from other formats with the same ending, and knows it under any other.
        file_names: Patterns of names that tell it in place of an ending.
        other_names: Further names that `--format` takes.
        needs_sign: Its endings are common, so in a folder a file counts only if it is recognised.
        is_folder: A data set in this format is a folder.
        extra: The optional package that reading it needs.
    """

    name: str
    endings: tuple[str, ...]
    reader: str
    writer: str | None = None
    recognises: Callable[[SourceFile], bool] | None = None
    file_names: tuple[str, ...] = ()
    other_names: tuple[str, ...] = ()
    needs_sign: bool = False
    is_folder: bool = False
    extra: str | None = None

    def read(self, source: SourceFile) -> Iterator[Unparsed]:
        """Yield the frames of a file in this format."""
        if self.extra and not find_spec(self.extra.replace("-", "_")):
            raise InputError(f"reading this format needs an extra (pip install {self.extra})")
        return _module(self.reader).read(source)

    def writing_module(self) -> ModuleType:
        """The module with its `records` and `write`."""
        assert self.writer is not None
        return _module(self.writer)

    def shows_in(self, source: SourceFile) -> bool:
        """Whether the file is recognised as this format, whatever its ending."""
        return self.recognises is not None and self.recognises(source)

    def has_the_name_of(self, source: SourceFile) -> bool:
        """Whether the file's name, such as POSCAR, tells this format."""
        return any(fnmatchcase(source.plain_name, pattern) for pattern in self.file_names)


PICKLE = Format(
    "pickle", ("pkl", "pickle", "pckl", "p", "pt", "pth"), "pickled", recognises=signs.is_pickle
)
XYZ = Format("xyz", ("xyz", "extxyz"), "xyz")
DEEPMD = Format("deepmd", (), "deepmd", "deepmd_copy", recognises=signs.is_deepmd, is_folder=True)
PAIR = Format("pair", ("json",), "pair_json", recognises=signs.is_pair_file, needs_sign=True)
# Whatever no other row takes is left to ASE's own table of formats.
THROUGH_ASE = Format("ase", (), "through_ase", recognises=signs.has_a_name_of_ase)

# Of the rows that share an ending, the first that recognises a file reads it, and else the last.
# fmt: off
FORMATS = (
    DEEPMD,
    PICKLE,
    # Many programs use these endings, so only what a file holds tells its format.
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
    Format("hdf5", ("h5", "hdf5", "hdf"), "hdf5", "hdf5_groups",
           recognises=signs.is_hdf5_of_frames, other_names=("spice", "ani"), needs_sign=True),
    Format("parquet", ("parquet", "pq"), "parquet", "parquet",
           recognises=signs.is_parquet_of_frames, other_names=("colabfit",), needs_sign=True),
    Format("csv", ("csv",), "cif_table", "cif_table", recognises=signs.is_table_of_cifs,
           needs_sign=True),
    Format("fitsnap", ("json",), "fitsnap", recognises=signs.is_fitsnap, needs_sign=True),
    Format("ase-json", ("json",), "ase_db", "ase_db", recognises=signs.is_ase_json,
           needs_sign=True),
    Format("pymatgen", ("json", "jsonl"), "pymatgen_json", "pymatgen_json",
           recognises=signs.is_pymatgen, needs_sign=True),
    PAIR,
    THROUGH_ASE,
)
# fmt: on

# ASE's formats that are a server or a folder.
NOT_FILES = {"mysql", "postgresql", "bundletrajectory"}
# ASE would take any file with these endings for Gaussian's, pw.x's and RuNNer's.
ANY_OUTPUT = ("log", "out", "data")


def format_of(source: SourceFile) -> Format:
    """Pick a file's format: by `--format` or its ending, or else by its name or what it holds."""
    for format in (DEEPMD, PICKLE):  # whatever they are called
        if format.shows_in(source):
            return format

    users_choice = source.hints.format
    candidates = _named(users_choice) if users_choice else _with_ending(source.ending)
    for format in candidates:
        if format.recognises is None or format.recognises(source):
            return format

    if not users_choice:
        for format in FORMATS:
            if format.has_the_name_of(source):
                return format
        for format in FORMATS:
            if format.shows_in(source):
                return format
    if candidates:
        return candidates[-1]  # whose reader says what is wrong with the file
    return THROUGH_ASE


def holds_structures(source: SourceFile) -> bool:
    """Whether a file that lies in a folder belongs to the data set. Its name must say so."""
    candidates = [format for format in _with_ending(source.ending) if format is not PICKLE]
    for format in candidates:
        if not format.needs_sign or format.shows_in(source):
            return True
    if DEEPMD.shows_in(source) or any(format.has_the_name_of(source) for format in FORMATS):
        return True
    if signs.has_a_name_of_ase(source):
        return True
    return not candidates and signs.has_an_ending_of_ase(source)


def ase_format_of(source: SourceFile) -> str:
    """ASE's name for the format of a file that `format_of` has left to ASE.

    It goes by `--format`, or else by the file's name, then its first bytes, then its ending.
    """
    from ase.io import formats

    if source.hints.format:
        return _ase_format_named(source.hints.format)
    for format in formats.ioformats.values():
        if format.match_name(source.plain_name):
            return format.name
    if not source.head.strip():
        raise InputError("the file is empty")
    if signs.is_archive(source):
        raise InputError("the file is an archive; unpack it, and name the folder")
    with suppress(formats.UnknownFileTypeError):
        return formats.match_magic(source.head).name
    ending = source.plain_name.rpartition(".")[2].lower()
    is_known = ending in formats.extension2format or ending in formats.ioformats
    if not is_known or ending in ANY_OUTPUT:
        raise InputError("its format is not known; name it with --format, as in --format xyz")
    return _ase_format_named(ending)


def _ase_format_named(name: str) -> str:
    from ase.io import formats

    name = name.lower().lstrip(".")
    format = formats.ioformats.get(name) or formats.extension2format.get(name)
    if format is None or format.name in NOT_FILES or not format.can_read:
        raise InputError(
            f"the format {name!r} is not known; --format takes an ending such as xyz, cif or npz, "
            "or a name from `ase info --formats`"
        )
    return format.name


def _with_ending(ending: str) -> list[Format]:
    return [format for format in FORMATS if ending in format.endings]


def _named(name: str) -> list[Format]:
    name = name.lower().lstrip(".")
    formats = []
    for format in FORMATS:
        if name == format.name or name in format.endings or name in format.other_names:
            formats.append(format)
    return formats


def _module(name: str) -> ModuleType:
    return import_module(f"app.files.formats.{name}")
