"""What the header of VASP's OUTCAR says of the whole run: its atoms, and the limits of its SCF."""

import re
from dataclasses import dataclass
from itertools import dropwhile, islice, takewhile
from pathlib import Path

import numpy as np
from ase.io.vasp_parsers.vasp_outcar_parsers import read_constraints_from_file

from app.errors import InputError
from app.files.formats.elements import atomic_number
from app.files.formats.through_ase import explained
from app.files.formats.typed import as_count
from app.files.in_memory import free_to_move
from app.files.source import SourceFile
from app.geometry.graph import Array, require_size

# VASP's defaults.
USUAL_NELM = 60  # iterations of an SCF
USUAL_EDIFF = 1e-4  # eV


@dataclass(frozen=True)
class VaspRun:
    """What all steps of a run share.

    Attributes:
        z: The atomic numbers `[atoms]`.
        most_iterations: NELM, after which an SCF gives up.
        energy_tolerance: EDIFF, the change in eV below which an SCF has converged.
        is_free: The `move_mask` by the CONTCAR or POSCAR beside it, if that holds any atom.
    """

    z: Array
    most_iterations: int
    energy_tolerance: float
    is_free: Array | None


def run_of(header: str, folder: Path) -> VaspRun:
    """Read what a run's steps share.

    Args:
        header: The OUTCAR up to the end of its first step.
        folder: The one that it lies in, where its POSCAR may be too.
    """
    z = _atomic_numbers(header, folder)
    is_free = None
    with explained("the POSCAR beside it"):
        constraints = read_constraints_from_file(folder)
        if constraints:
            is_free, _ = free_to_move(len(z), constraints)
    most_iterations = int(_setting("NELM", header) or USUAL_NELM)
    energy_tolerance = _setting("EDIFF", header) or USUAL_EDIFF
    return VaspRun(z, most_iterations, energy_tolerance, is_free)


def _setting(name: str, header: str) -> float | None:
    stated = re.search(rf"\b{name}\s*=\s*(\d*\.?\d+(E[+-]?\d+)?)", header)
    if stated is None:
        return None
    return float(stated[1])


def _atomic_numbers(header: str, folder: Path) -> Array:
    counts = []
    listed = re.search(r"ions per type =([ \t\d]*)", header)
    if listed:
        counts = [as_count(word) for word in listed[1].split()]
    symbols = re.findall(r"POTCAR:\s+\S+\s+([A-Z][a-z]?)", header)
    if not counts or len(symbols) < len(counts):
        raise InputError("its header does not say which atoms there are")

    total = int(_setting("NIONS", header) or sum(counts))
    if sum(counts) != total:
        half = len(symbols) // 2
        if symbols[:half] == symbols[half:]:  # VASP names each type twice
            symbols = symbols[:half]
        counts = _completed(counts, len(symbols), total, folder)
    require_size(total)
    elements = [atomic_number(symbol) for symbol in symbols[: len(counts)]]
    return np.repeat(elements, counts)


def _completed(counts: list[int], types: int, total: int, folder: Path) -> list[int]:
    """The number of atoms of each type. Up to version 6.3, VASP prints only the first ten."""
    missing_types = types - len(counts)
    missing_atoms = total - sum(counts)
    if 0 < missing_types <= missing_atoms:
        if missing_types == 1:
            return [*counts, missing_atoms]
        if missing_types == missing_atoms:
            return counts + [1] * missing_types
    for name in ("CONTCAR", "POSCAR"):
        beside = _counts_in(folder / name)
        if len(beside) == types and sum(beside) == total and beside[: len(counts)] == counts:
            return beside
    raise InputError(
        f"it has {total} atoms, and gives the elements of {sum(counts)}, as VASP up to 6.3 does "
        "with more than ten types; put the run's POSCAR beside it, or read its vasprun.xml"
    )


def _counts_in(poscar: Path) -> list[int]:
    """They follow the cell and the names, and run on over several lines if there are many."""
    if not poscar.is_file():
        return []
    after_the_cell = islice(SourceFile(poscar).lines(), 5, 15)
    words = " ".join(after_the_cell).split()
    after_the_names = dropwhile(lambda word: not word.isdecimal(), words)
    return [as_count(word) for word in takewhile(str.isdecimal, after_the_names)]
