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
from app.files.source import Source
from app.files.units import ASK_FOR_UNITS, BOHR, IN_HARTREE, Units
from app.geometry.bond_lengths import LONGEST_BOND, SHORTEST_BOND
from app.geometry.graph import Array
from app.geometry.neighbours import connect

SAMPLE = 50  # frames
NOBLE_GASES = [2, 10, 18, 36, 54, 86]
NOTES = {
    BOHR: "It states no units. Its bonds fit bohr, so it is read in bohr and hartree.",
    1.0: "It states no units. Its bonds fit Å, so its numbers are taken as they are.",
}


def read(source: Source) -> Iterator[Unparsed]:
    texts = _frames_as_text(source)
    first, given = list(islice(texts, SAMPLE)), source.hints.units
    unit = given or (_unit_of_the_bonds(list(map(_atoms, first))) if first else 1.0)
    for text in chain(first, texts):
        yield Unparsed(_frame, (text, unit, given is not None), len(text))


def _frames_as_text(source: Source) -> Iterator[str]:
    frame: list[str] = []
    for words in filter(None, map(str.split, source.lines())):
        keyword = words[0].lower()
        if frame or keyword == "begin":
            frame.append(" ".join([keyword, *words[1:]]) + "\n")
        if keyword == "end":
            yield "".join(frame)
            frame = []
    if frame:
        raise InputError("the last frame has no end; the file is truncated")


def _atoms(text: str) -> Atoms:
    """With the numbers as they are written."""
    with explained("RuNNer's input.data"):
        as_written = RunnerUnits.ASE
        return next(iter(read_runnerdata(io.StringIO(text), slice(None), as_written, as_written)))


def _frame(text: str, unit: float, is_given: bool) -> Frame:
    frame = from_atoms(_atoms(text))
    if unit == BOHR:
        frame = replace(frame, units=Units(energy=IN_HARTREE, is_custom=True))
    frame = in_angstrom(frame, unit)
    return replace(frame, hints=["units"]) if is_given else replace(frame, notes=[NOTES[unit]])


def _unit_of_the_bonds(frames: list[Atoms]) -> float:
    ratios = np.concatenate([_nearest_over_bond(atoms) for atoms in frames])
    for unit in NOTES:
        is_bonded = (unit * ratios > SHORTEST_BOND) & (unit * ratios < LONGEST_BOND)
        if len(ratios) and is_bonded.mean() >= 0.8:
            return unit
    raise InputError(f"it states no units, and its distances do not show them; {ASK_FOR_UNITS}")


def _nearest_over_bond(atoms: Atoms) -> Array:
    """For each atom that can have a bond, the least distance over the length of that bond."""
    radii = covalent_radii[atoms.numbers]
    graph = connect(from_atoms(atoms).graph, 2 * radii.max() * LONGEST_BOND / BOHR)
    nearest, ends = np.full(len(graph), np.inf), graph.edge_index
    np.minimum.at(nearest, ends[0], graph.edge_lengths() / radii[ends].sum(axis=0))
    return nearest[~np.isin(graph.z, NOBLE_GASES) & (graph.periodic or len(graph) > 1)]
