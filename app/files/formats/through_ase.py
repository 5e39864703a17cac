"""Every other format that ASE reads, and what the readers that wrap one of ASE's share."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

import ase.io
from ase.io import formats

from app.errors import InputError, NoPositions, one_line
from app.files.formats.scf import WORDINGS, with_failures
from app.files.frame import Frame, Unparsed, parsed
from app.files.in_memory import from_atoms
from app.files.precision import (
    ROUNDED_UP_TO,
    decimals_in,
    lattice_step,
    tolerance_for,
    with_lattice,
)
from app.files.source import MAX_UNPACKED, MAX_UNPACKED_FILE, PEEK, Source
from app.files.units import OUR_UNITS, UNSTATED, already_converted
from app.geometry.graph import lengths
from app.geometry.lattice import fractional

NOT_FILES = {"mysql", "postgresql", "bundletrajectory"}
ANY_OUTPUT = ("log", "out", "data")  # ASE takes these for Gaussian's, pw.x's and RuNNer's
IN_HARTREE = already_converted("hartree", "hartree/bohr", "hartree/bohr³")
# The units of these programs' outputs. ASE converts them, so no user's unit applies.
UNITS = {
    "vasp-xml": already_converted("eV", "eV/Å", "kbar"),
    "espresso-out": already_converted("rydberg", "rydberg/bohr", "rydberg/bohr³"),
    "castep-castep": already_converted("eV", "eV/Å", "GPa"),
    **dict.fromkeys(["aims-output", "gpaw-out", "gpw"], OUR_UNITS),
    **dict.fromkeys(["orca-output", "nwchem-out", "gamess-us-out", "gamess-us-punch"], IN_HARTREE),
    **dict.fromkeys(["abinit-out", "abinit-gsr", "castep-geom", "castep-md"], IN_HARTREE),
    **dict.fromkeys(["onetep-out", "qbox", "turbomole-gradient"], IN_HARTREE),
}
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


def read(source: Source) -> Iterator[Unparsed]:
    name = _named_format(source.hints.format) if source.hints.format else _guessed_format(source)
    if CP2K_CELLS.match(source.head):
        raise NoPositions("it holds CP2K's cells, and the -pos- file the positions")
    frames = frames_as(name, source)
    first = next(frames, None)
    if first is None:
        raise InputError(
            f"ASE takes it for {name}, and finds no structure in it; if it has another format, "
            "name that with --format"
        )
    yield from map(parsed, chain([first], frames))


def frames_as(name: str, source: Source) -> Iterator[Frame]:
    """The frames of a file, as ASE's format of that name."""
    is_binary = b"\0" in source.head
    precise_rows = count_precise_rows(source.head.decode(errors="replace"))
    limit = MAX_UNPACKED // 2 if formats.ioformats[name].single else MAX_UNPACKED_FILE
    with source.on_disk(limit) as path:
        text = "".join(Source(path).lines()) if name in (*CHARGE_AND_SPIN, *WORDINGS) else ""
        state = stated_charge_and_spin(text, name)

        def as_frame(atoms: Any) -> Frame:
            atoms.info |= state
            frame = from_atoms(atoms) if is_binary else from_text(atoms, precise_rows)
            return replace(frame, units=UNITS.get(name, UNSTATED))

        images = ase.io.iread(str(path.resolve()), ":", name, do_not_split_by_at_sign=True)
        frames = map(as_frame, explained_steps(images, name))
        if name not in WORDINGS:
            yield from frames
            return
        try:
            listed = list(frames)
        except InputError as error:
            if re.search(WORDINGS[name].failure, text):
                raise InputError(f"its SCF did not converge, and {error}") from error
            raise
        yield from with_failures(listed, text, WORDINGS[name])


def stated_charge_and_spin(text: str, name: str) -> dict[str, int]:
    if name not in CHARGE_AND_SPIN:
        return {}
    state: dict[str, int] = {}
    for key, pattern in zip(("charge", "multiplicity"), CHARGE_AND_SPIN[name], strict=True):
        values = {int(value) for value in re.findall(pattern, text)}
        if len(values) > 1:
            raise InputError(f"its jobs differ in their {key}; save each in a file of its own")
        state |= dict.fromkeys([key], *values) if values else {}
    return state


def _guessed_format(source: Source) -> str:
    """As ASE guesses: by the name, then by the first bytes, then by the ending."""
    for known in formats.ioformats.values():
        if known.match_name(source.plain_name):
            return known.name
    head = source.head
    ending = source.plain_name.rpartition(".")[2].lower()
    if not head.strip():
        raise InputError("the file is empty")
    if head.startswith(b"PK") or head[257:262] == b"ustar":
        raise InputError("the file is an archive; unpack it, and name the folder")
    try:
        return formats.match_magic(head).name
    except formats.UnknownFileTypeError:
        is_known = ending in formats.extension2format or ending in formats.ioformats
        if is_known and ending not in ANY_OUTPUT:
            return _named_format(ending)
    raise InputError("its format is not known; name it with --format, as in --format xyz")


def count_precise_rows(text: str) -> int:
    return len(PRECISE_ROW.findall(text[:PEEK]))


def from_text(atoms: Any, precise_rows: int) -> Frame:
    """With the tolerance that the values show. `precise_rows` tells if they are merely round."""
    frame = from_atoms(atoms)
    pos, lattice = frame.graph.pos, frame.graph.lattice
    tolerance = frame.tolerance
    if precise_rows <= len(lattice):
        tolerance = tolerance_for(decimals_in(pos))
        decimals = decimals_in(fractional(pos, lattice)) if len(lattice) == 3 else ROUNDED_UP_TO + 1
        if 3 <= decimals <= ROUNDED_UP_TO:
            tolerance = max(tolerance, round(lengths(lattice).sum() / 10**decimals, 6))
    is_precise = precise_rows >= len(lattice)
    step = 0.0 if is_precise else lattice_step(lattice)
    return replace(frame, tolerance=with_lattice(tolerance, pos, lattice, step))


@contextmanager
def explained(name: str) -> Iterator[None]:
    """ASE's readers fail in many ways on a broken file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {one_line(error)[:200]}"
        raise InputError(f"ASE cannot read it as {name} ({reason})") from error


def explained_steps(items: Iterator[Any], name: str) -> Iterator[Any]:
    while True:
        with explained(name):
            item = next(items, None)
        if item is None:
            return
        yield item


def _named_format(name: str) -> str:
    name = name.lower().lstrip(".")
    known = formats.ioformats.get(name) or formats.extension2format.get(name)
    if known is None or known.name in NOT_FILES or not known.can_read:
        raise InputError(
            f"the format {name!r} is not known; --format takes an ending such as xyz, cif or npz, "
            "or a name from `ase info --formats`"
        )
    return known.name
