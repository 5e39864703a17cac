"""How each format shows in a file, for `Format.recognises`. No reader is imported here."""

import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from app.files.source import SourceFile

HDF5_POSITIONS = ("conformations", "coordinates")  # of SPICE, and of ANI
NPZ_POSITIONS = ("R", "coords", "positions", "pos")
JSON_START = rb"\A(\xef\xbb\xbf)?\s*[\[{]"  # a bracket or a brace, maybe after a byte-order mark
CP2K_POSITIONS = "-pos-"  # in the name of a trajectory


def _in_the_head(pattern: bytes) -> Callable[[SourceFile], bool]:
    """Make a function that says whether the start of a file has this pattern."""
    compiled = re.compile(pattern)

    def recognises(source: SourceFile) -> bool:
        head = b"\n".join(source.head.splitlines())  # with any system's line ends
        return bool(compiled.search(head))

    return recognises


is_outcar = _in_the_head(rb"\A\W*vasp\.\d")
is_vasprun = _in_the_head(rb"\A\W*\?xml[^>]*>\s*<modeling>")
is_gaussian_log = _in_the_head(rb"Entering Gaussian System|(Input|Standard) orientation:")
is_espresso_output = _in_the_head(rb"Program PWSCF")
is_gamess_output = _in_the_head(rb"GAMESS VERSION")
is_lammps_dump = _in_the_head(rb"(?m)^[^\w\n]*ITEM: (TIMESTEP|TIME|UNITS)")
is_lammps_data = _in_the_head(rb"(?m)^[ \t]*\d+[ \t]+atom types")
# A line `begin`, and later a line `atom` with coordinates.
is_n2p2 = _in_the_head(rb"(?mis)^[^\w\n]*begin\b(?! self).*?^[ \t]*atom[ \t]+\S*\d[ \t]+\S*\d")
is_mlip = _in_the_head(rb"(?i)BEGIN_CFG")
# A column named cif, and later a CIF's cell.
is_table_of_cifs = _in_the_head(rb'(?ims)(^|[,;\t\xbf]) ?"?cif"? ?[,;\t\r\n].*_cell_length_a')
is_fitsnap = _in_the_head(rb'(?ms)^\W{0,8}\{\s*"Dataset"\s*:\s*\{.*(Style|"Data)"\s*:')
# Rows under their numbers, with the fields of ASE's databases.
is_ase_json = _in_the_head(JSON_START + rb'\s*"\d+"\s*:\s*\{(?s:.*?)"(numbers|ctime|unique_id)"')
is_pair_file = _in_the_head(JSON_START + rb'(?s:.*)"graphs"')
is_json = _in_the_head(JSON_START)


def never(source: SourceFile) -> bool:
    """For a row that takes a file only when no other row does."""
    return False


def is_deepmd(source: SourceFile) -> bool:
    return (source.path / "type.raw").is_file()


def is_pickle(source: SourceFile) -> bool:
    """From protocol 2 on, a pickle begins with that number. `torch.save` packs one into a zip."""
    if not source.path.is_file():  # a pipe can be read only once
        return False
    return bool(re.match(rb"(?s)\x80[\x02-\x05]|PK.{28,300}/data\.pkl", source.head))


def is_archive(source: SourceFile) -> bool:
    """Whether it is a zip or a tar file."""
    return source.head.startswith(b"PK") or source.head[257:262] == b"ustar"


def is_cp2k_trajectory(source: SourceFile) -> bool:
    """By its name, and by the number of atoms with which an XYZ file begins."""
    return CP2K_POSITIONS in source.plain_name and bool(re.match(rb"\W*\d+\s*\n", source.head))


def is_pymatgen(source: SourceFile) -> bool:
    """A table's first structure may follow megabytes of its other columns."""
    return is_json(source) and not is_pair_file(source) and source.contains(b'"sites"')


def is_npz_of_frames(source: SourceFile) -> bool:
    """Whether it is an archive with positions, unlike the `metadata.npz` beside a database."""
    if source.ending != "npz":
        return False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(source.path) as archive:
        return any(Path(name).stem in NPZ_POSITIONS for name in archive.namelist())
    return True  # it is compressed or broken, and its reader tells which


def is_hdf5_of_frames(source: SourceFile) -> bool:
    """Whether it has positions, unlike VASP's `vaspout.h5` or a model's weights."""
    if not source.head.startswith(b"\x89HDF"):
        return False
    import h5py

    def is_positions(name: str) -> bool | None:
        if name.rpartition("/")[2] in HDF5_POSITIONS:
            return True
        return None  # h5py goes on to the next name

    with suppress(OSError, RuntimeError), h5py.File(source.path, "r") as file:
        return bool(file.visit(is_positions))
    return True  # it is compressed or broken, and its reader tells which


def is_parquet_of_frames(source: SourceFile) -> bool:
    """Whether it has positions, unlike the tables about a set that ColabFit puts beside it."""
    if not source.head.startswith(b"PAR1"):
        return False
    from pyarrow import ArrowException, parquet

    with suppress(OSError, ArrowException), source.path.open("rb") as file:
        return "positions" in parquet.read_schema(file).names
    return True  # it is compressed or broken, and its reader tells which


def has_a_name_of_ase(source: SourceFile) -> bool:
    """Whether ASE knows a format by this name, such as XDATCAR."""
    from ase.io.formats import ioformats

    return any(known.match_name(source.plain_name) for known in ioformats.values())


def has_an_ending_of_ase(source: SourceFile) -> bool:
    """Whether ASE reads a format with this ending."""
    from ase.io.formats import extension2format

    return source.ending in extension2format and extension2format[source.ending].can_read
