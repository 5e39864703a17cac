"""XYZ files whose columns are not elements and positions in Å, and how they give that away."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.errors import InputError, NoPositions
from app.files.conversion import in_angstrom, in_the_users_unit
from app.files.formats import ipi
from app.files.formats.xyz_comment import PAIR, QM9
from app.files.frame import Frame
from app.files.hints import Hints
from app.files.units import ASK_FOR_UNITS, IN_HARTREE, Units, known_unit

CP2K = re.compile(r"\s*i\s*=\s*(\d+),.*\bE\s*=\s*(\S+)", re.IGNORECASE)
CP2K_EXTENDED = re.compile(r".*\bStep=\s*(\d+)\s+Time=\s*\S+\s+Energy=\s*(\S+)")
CP2K_FILES = {"-frc-": "forces", "-vel-": "velocities"}
LAMMPS = re.compile(r"\s*Atoms(\. Timestep|\s*$)", re.IGNORECASE)
# The comment lines of xtb and ORCA. Like CP2K and QM9, they give an energy in hartree.
IN_ATOMIC_UNITS = re.compile(r"\s*energy:.*\bgnorm:|\s*Coordinates from ORCA-job", re.IGNORECASE)
LENGTH_KEY = re.compile(r"(length|distance|positions?|pos|r)_units?|units?", re.IGNORECASE)
BOHR_IN_WORDS = re.compile(r"(?<![/\w*])bohrs?\b", re.IGNORECASE)
SMALLEST_MOLECULE = 0.5  # Å across, of three atoms or more


class Cp2kStep(NamedTuple):
    """A step's number, and its energy as written, since a restarted run repeats numbers."""

    number: int
    energy: str


def cp2k_step(comment: str) -> Cp2kStep | None:
    """The step that a comment line names, if it is one of CP2K's."""
    parts = CP2K.match(comment) or CP2K_EXTENDED.match(comment)
    if parts is None:
        return None
    return Cp2kStep(int(parts[1]), parts[2])


def require_positions(file_name: str, comment: str) -> None:
    """Refuse the forces and velocities that CP2K and i-PI write as XYZ, by the first comment."""
    for part, content in CP2K_FILES.items():
        if part in file_name and cp2k_step(comment):
            raise NoPositions(f"it holds CP2K's {content}, and the -pos- file the positions")
    if "properties=" not in comment.lower():
        ipi.require_positions(comment)


def are_types(names: Sequence[str], comment: str, hints: Hints) -> bool:
    """Whether the first column numbers the atom types 1, 2, …, and not the elements.

    Args:
        names: That column.
        comment: The frame's comment line, which may show that LAMMPS wrote it.
        hints: With the user's `elements`.

    >>> [are_types(names, "", Hints()) for names in (["1", "2", "2"], ["8", "1", "1"], ["1", "1"])]
    [True, False, False]
    """
    if not names[0].isdecimal() or not all(map(str.isdecimal, names)) or "Z:I:1" in comment:
        return False
    numbers = {int(name[:9]) for name in names}
    if LAMMPS.match(comment) or max(numbers) <= len(hints.elements):
        return True
    has_no_gap = max(numbers) == len(numbers)  # hydrogen, helium and lithium are unlikely
    return has_no_gap and len(numbers) > 1


def in_its_units(frame: Frame, comment: str, is_extended: bool, hints: Hints) -> Frame:
    """Convert a frame's lengths to Å, and name the unit of its energy where that is known.

    Args:
        frame: With its numbers as the file has them.
        comment: Its comment line, which may state a unit or show which program wrote it.
        is_extended: Whether that line has a `Lattice` or `Properties`.
        hints: With the user's unit of length.
    """
    if _has_energy_in_hartree(comment, is_extended):
        frame = replace(frame, units=Units(energy=IN_HARTREE, is_custom=True))
    if "unit" in comment.lower():
        for key, value in frame.properties.items():
            if not LENGTH_KEY.fullmatch(key):
                continue
            unit = known_unit(value)
            if unit is not None:
                converted = in_angstrom(frame, unit)
                return replace(converted, properties={**frame.properties, key: "angstrom"})
    if is_extended:
        if hints.scales_extended_xyz:
            return in_the_users_unit(frame, hints.units)
        return frame
    if ipi.CELL.search(comment):
        return ipi.with_its_cell(frame, comment, hints)

    if hints.units is None and BOHR_IN_WORDS.search(PAIR.sub(" ", comment)):
        raise InputError(f"its comment line speaks of bohr; {ASK_FOR_UNITS}")
    frame = in_the_users_unit(frame, hints.units)
    pos = frame.graph.pos
    if len(pos) > 2 and np.abs(pos - pos[0]).max() < SMALLEST_MOLECULE:
        raise InputError(
            f"all its atoms lie within {SMALLEST_MOLECULE} Å, so these are forces or velocities, "
            "or positions in another unit, which --units names"
        )
    return frame


def _has_energy_in_hartree(comment: str, is_extended: bool) -> bool:
    if is_extended:
        return "Step=" in comment and bool(CP2K_EXTENDED.match(comment))
    return any(program.match(comment) for program in (IN_ATOMIC_UNITS, CP2K, QM9))
