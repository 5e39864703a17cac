"""The input.data of RuNNer and n2p2, which states no units.

RuNNer's are bohr and hartree, and n2p2 takes any. Bonds are 1.9 times as long in bohr as in Å, so
the distances between neighbours show which it is.
"""

import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from ase import Atoms
from ase.data import covalent_radii
from ase.io.runner.reader import read_runnerdata
from ase.io.runner.runneratoms import Units as RunnerUnits

from app.errors import InputError
from app.files.conversion import in_angstrom
from app.files.formats.through_ase import explained
from app.files.frame import Frame, Unparsed
from app.files.in_memory import from_atoms
from app.files.source import SourceFile
from app.files.units import ASK_FOR_UNITS, BOHR, IN_HARTREE, Units
from app.geometry.bond_lengths import LONGEST_BOND, SHORTEST_BOND
from app.geometry.graph import Array
from app.geometry.neighbours import connect

SAMPLE = 50  # frames whose distances are measured
BONDED_SHARE = 0.8  # of the atoms must have a bond in the right unit; the rest may have come loose
NOBLE_GASES = [2, 10, 18, 36, 54, 86]
# By the unit of length in Å.
NOTES = {
    BOHR: "It states no units. Its bonds fit bohr, so it is read in bohr and hartree.",
    1.0: "It states no units. Its bonds fit Å, so its numbers are taken as they are.",
}


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each frame, in the user's unit or else in the one that the first frames' bonds fit."""
    texts = _frames_as_text(source)
    sample = list(islice(texts, SAMPLE))
    if not sample:
        return
    users_unit = source.hints.units
    unit = users_unit or _unit_of_the_bonds([_atoms(text) for text in sample])
    for text in chain(sample, texts):
        yield Unparsed(_frame, (text, unit, users_unit is not None), len(text))


def _frames_as_text(source: SourceFile) -> Iterator[str]:
    """From each `begin` to its `end`, with the keywords in lower case."""
    lines: list[str] = []
    for line in source.lines():
        words = line.split()
        if not words:
            continue
        keyword = words[0].lower()
        if lines or keyword == "begin":
            lines.append(" ".join([keyword, *words[1:]]) + "\n")
        if keyword == "end":
            yield "".join(lines)
            lines = []
    if lines:
        raise InputError("the last frame has no end; the file is truncated")


def _atoms(text: str) -> Atoms:
    """With the numbers as they are written."""
    with explained("RuNNer's input.data"):
        as_written = RunnerUnits.ASE
        return next(iter(read_runnerdata(io.StringIO(text), slice(None), as_written, as_written)))


def _frame(text: str, unit: float, is_users_unit: bool) -> Frame:
    frame = from_atoms(_atoms(text))
    if unit == BOHR:
        frame = replace(frame, units=Units(energy=IN_HARTREE, is_custom=True))
    frame = in_angstrom(frame, unit)
    if is_users_unit:
        return replace(frame, hints=["units"])
    return replace(frame, notes=[NOTES[unit]])


def _unit_of_the_bonds(frames: list[Atoms]) -> float:
    """The unit of length, in Å, in which most atoms have a neighbour at the length of a bond."""
    ratios = np.concatenate([_nearest_over_bond(atoms) for atoms in frames])
    for unit in NOTES:
        is_bonded = (unit * ratios > SHORTEST_BOND) & (unit * ratios < LONGEST_BOND)
        if len(ratios) and is_bonded.mean() >= BONDED_SHARE:
            return unit
    raise InputError(f"it states no units, and its distances do not show them; {ASK_FOR_UNITS}")


def _nearest_over_bond(atoms: Atoms) -> Array:
    """For each atom that can have a bond, the least distance over the length of that bond."""
    graph = from_atoms(atoms).graph
    radii = covalent_radii[graph.z]
    longest_in_bohr = 2 * radii.max() * LONGEST_BOND / BOHR
    graph = connect(graph, longest_in_bohr)
    if len(graph) == 1 and not graph.periodic:
        return np.empty(0)
    start, end = graph.edge_index
    nearest = np.full(len(graph), np.inf)
    np.minimum.at(nearest, start, graph.edge_lengths() / (radii[start] + radii[end]))
    return nearest[~np.isin(graph.z, NOBLE_GASES)]
