"""Every other format that ASE reads, and what the readers that wrap one of ASE's share."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import ase.io
from ase.io import formats

from app.errors import InputError, NoPositions, one_line
from app.files.format_table import ase_format_of
from app.files.formats.scf import SCF_PATTERNS, with_failures
from app.files.frame import Frame, Unparsed, parsed
from app.files.in_memory import from_atoms
from app.files.precision import (
    ROUNDED_FROM,
    ROUNDED_UP_TO,
    decimals_in,
    lattice_step,
    tolerance_for,
    with_lattice,
)
from app.files.source import MAX_UNPACKED, MAX_UNPACKED_FILE, PEEK, SourceFile
from app.files.units import OUR_UNITS, UNSTATED, already_converted
from app.geometry.graph import Array, lengths
from app.geometry.lattice import fractional

FROM_HARTREE = already_converted("hartree", "hartree/bohr", "hartree/bohr³")
# The units of these programs' outputs. ASE converts them, so no user's unit applies.
UNITS = {
    "vasp-xml": already_converted("eV", "eV/Å", "kbar"),
    "espresso-out": already_converted("rydberg", "rydberg/bohr", "rydberg/bohr³"),
    "castep-castep": already_converted("eV", "eV/Å", "GPa"),
    "aims-output": OUR_UNITS,
    "gpaw-out": OUR_UNITS,
    "gpw": OUR_UNITS,
    "abinit-gsr": FROM_HARTREE,
    "abinit-out": FROM_HARTREE,
    "castep-geom": FROM_HARTREE,
    "castep-md": FROM_HARTREE,
    "gamess-us-out": FROM_HARTREE,
    "gamess-us-punch": FROM_HARTREE,
    "nwchem-out": FROM_HARTREE,
    "onetep-out": FROM_HARTREE,
    "orca-output": FROM_HARTREE,
    "qbox": FROM_HARTREE,
    "turbomole-gradient": FROM_HARTREE,
}
# Three numbers in a row, each with seven decimals or more.
PRECISE_ROW = re.compile(r"(?:-?\d*\.\d{7,}\S*[ \t]+){2}-?\d*\.\d{7,}")
CP2K_CELLS = re.compile(rb"\W*Step\s+Time \[fs\]\s+Ax")
# Where these programs give a molecule's charge and multiplicity, which ASE does not read.
CHARGE_AND_SPIN = {
    "orca-output": (r"Total Charge +Charge +\.+ +(-?\d+)", r"Multiplicity +Mult +\.+ +(\d+)"),
    "nwchem-out": (r"(?m)^ +Charge +: +(-?\d+)\s*$", r"Spin multiplicity: +(\d+)"),
    "gamess-us-out": (r"CHARGE OF MOLECULE += +(-?\d+)", r"SPIN MULTIPLICITY += +(\d+)"),
    "gaussian-in": (
        r"\n\s*\n *([+-]?\d+)[ ,]+\d+[-\d ,]*\n",
        r"\n\s*\n *[+-]?\d+[ ,]+(\d+)[-\d ,]*\n",
    ),
}


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each frame that ASE finds."""
    name = ase_format_of(source)
    if CP2K_CELLS.match(source.head):
        raise NoPositions("it holds CP2K's cells, and the -pos- file the positions")
    has_frames = False
    for frame in frames_as(name, source):
        has_frames = True
        yield parsed(frame)
    if not has_frames:
        raise InputError(
            f"ASE takes it for {name}, and finds no structure in it; if it has another format, "
            "name that with --format"
        )


def frames_as(name: str, source: SourceFile) -> Iterator[Frame]:
    """Yield the frames of a file, read as ASE's format of that name.

    They also get their charge, their multiplicity and the outcome of their SCF, which ASE drops.
    """
    limit = MAX_UNPACKED_FILE
    if formats.ioformats[name].single:  # the whole file is one frame
        limit = MAX_UNPACKED // 2
    head = source.head
    with source.on_disk(limit) as path:
        text = ""
        if name in CHARGE_AND_SPIN or name in SCF_PATTERNS:
            text = "".join(SourceFile(path).lines())
            text = text.replace("\N{NO-BREAK SPACE}", " ")  # as in a copy from a web page
        state = stated_charge_and_spin(text, name)
        images = ase.io.iread(str(path.resolve()), ":", name, do_not_split_by_at_sign=True)
        frames = _frames(images, name, state, head)
        if name in SCF_PATTERNS:
            yield from _with_scf_outcomes(frames, name, text)
        else:
            yield from frames


def stated_charge_and_spin(text: str, name: str) -> dict[str, int]:
    """The `charge` and the `multiplicity` that a text in ASE's format `name` states, if any."""
    if name not in CHARGE_AND_SPIN:
        return {}
    state = {}
    for key, pattern in zip(("charge", "multiplicity"), CHARGE_AND_SPIN[name], strict=True):
        values = {int(value) for value in re.findall(pattern, text)}
        if len(values) > 1:
            raise InputError(f"its jobs differ in their {key}; save each in a file of its own")
        if values:
            state[key] = values.pop()
    return state


def count_precise_rows(text: str) -> int:
    """The number of vectors with seven decimals or more, in the start of a file."""
    return len(PRECISE_ROW.findall(text[:PEEK]))


def from_text(atoms: Any, precise_rows: int) -> Frame:
    """Make a frame of what ASE has read from text, with the tolerance that its values show.

    Args:
        atoms: ASE's.
        precise_rows: As `count_precise_rows` gives it. Values that are written with many decimals
            are merely round, and were not rounded. The first such rows are taken for the cell's.
    """
    frame = from_atoms(atoms)
    pos = frame.graph.pos
    lattice = frame.graph.lattice
    tolerance = frame.tolerance
    if precise_rows <= len(lattice):
        tolerance = _tolerance_of_rounded(pos, lattice)
    if precise_rows < len(lattice):
        tolerance = with_lattice(tolerance, pos, lattice, lattice_step(lattice))
    return replace(frame, tolerance=tolerance)


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn any failure of one of ASE's readers into a message, which calls the format `name`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {one_line(error)[:200]}"
        raise InputError(f"ASE cannot read it as {name} ({reason})") from error


def explained_steps(items: Iterator[Any], name: str) -> Iterator[Any]:
    """Yield the items of one of ASE's iterators, with each step under `explained`."""
    while True:
        with explained(name):
            item = next(items, None)
        if item is None:
            return
        yield item


def _frames(
    images: Iterator[Any], name: str, state: dict[str, int], head: bytes
) -> Iterator[Frame]:
    is_binary = b"\0" in head
    precise_rows = count_precise_rows(head.decode(errors="replace"))
    for atoms in explained_steps(images, name):
        atoms.info |= state
        frame = from_atoms(atoms) if is_binary else from_text(atoms, precise_rows)
        yield replace(frame, units=UNITS.get(name, UNSTATED))


def _with_scf_outcomes(frames: Iterator[Frame], name: str, text: str) -> list[Frame]:
    patterns = SCF_PATTERNS[name]
    try:
        all_frames = list(frames)
    except InputError as error:
        if re.search(patterns.failure, text):
            raise InputError(f"its SCF did not converge, and {error}") from error
        raise
    return with_failures(all_frames, text, patterns)


def _tolerance_of_rounded(pos: Array, lattice: Array) -> float:
    """In Å. The file may have had Cartesian coordinates, or fractions of the cell."""
    tolerance = tolerance_for(decimals_in(pos))
    if len(lattice) < 3:
        return tolerance
    decimals = decimals_in(fractional(pos, lattice))
    if ROUNDED_FROM <= decimals <= ROUNDED_UP_TO:
        return max(tolerance, round(lengths(lattice).sum() / 10**decimals, 6))
    return tolerance
