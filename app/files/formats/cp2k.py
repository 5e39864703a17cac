"""CP2K's trajectories: NAME-pos-1.xyz, with NAME-frc-1.xyz and NAME-1.cell if they lie beside it.

Its positions are in Å, and its labels in hartree and bohr, also with `FORMAT EXTXYZ`.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.errors import InputError, located
from app.files.formats import xyz
from app.files.formats.xyz_dialects import cp2k_step
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.keys import FORCES
from app.files.source import Source
from app.files.units import ATOMIC_UNITS
from app.geometry.graph import Array, Graph

NO_CELL = "CP2K's XYZ holds no cell and no .cell file lies beside it, so it is not periodic here."

Step = tuple[int, str]  # its number and its energy, since a restarted run repeats numbers


def read(source: Source) -> Iterator[Unparsed]:
    forces, cells = _forces(source), _cells(source)
    for comment, atom_lines, trailer in xyz.blocks(source):
        step = cp2k_step(comment)
        if step is None:  # another program's file with such a name
            yield Unparsed(xyz.parse, (comment, atom_lines, trailer, source.hints), len(atom_lines))
            continue
        number, _ = step
        if cells and number not in cells:
            cells |= _cell_of_a_missing_step(cells, number)
        beside = forces.get(step), cells.get(number)
        yield Unparsed(_frame, (comment, atom_lines, *beside, source.hints), 2 * len(atom_lines))


def companions(source: Source) -> tuple[Path, Path]:
    """Where the forces and the cells of a trajectory would lie."""
    forces = "-frc-".join(source.path.name.rsplit("-pos-", 1))
    cells = "-".join(source.plain_name.rsplit("-pos-", 1))
    return source.path.with_name(forces), source.path.with_name(cells).with_suffix(".cell")


def _frame(
    comment: str, atom_lines: str, force_lines: str | None, cell: Array | None, hints: Hints
) -> Frame:
    frame = xyz.parse(comment, atom_lines, [], replace(hints, units=None))
    frame = replace(frame, units=ATOMIC_UNITS, text=None)
    if force_lines is not None:
        forces = xyz.Columns({FORCES: ("R", 1, 3)}, force_lines)[FORCES]
        if forces.shape != frame.graph.pos.shape:
            raise InputError("the -frc- file has other atoms at this step")
        frame = replace(frame, arrays={FORCES: forces})
    if frame.box is not None:
        return frame
    if cell is None:
        return replace(frame, notes=[*frame.notes, NO_CELL])
    return replace(frame, graph=Graph.from_arrays(frame.graph.z, frame.graph.pos, lattice=cell))


def _forces(source: Source) -> dict[Step, str]:
    path, _ = companions(source)
    found, beside = {}, Source(path)
    with located(path.name):
        for comment, lines, _ in xyz.blocks(beside) if path.is_file() else ():
            beside.unpacked = 0
            step = cp2k_step(comment)
            if step is not None:
                found[step] = lines
    return found


def _cells(source: Source) -> dict[int, Array]:
    """By step. A row has the step, the time, the three vectors in Å, and the volume."""
    _, path = companions(source)
    if not path.is_file():
        return {}
    try:
        table = np.loadtxt(Source(path).lines(), ndmin=2)
        return {int(row[0]): row[2:11].reshape(3, 3) for row in table}
    except ValueError as error:
        raise InputError(f"{path.name} is truncated, or is not CP2K's table of cells") from error


def _cell_of_a_missing_step(cells: dict[int, Array], step: int) -> dict[int, Array]:
    first, *others = cells.values()
    if any((cell != first).any() for cell in others):
        raise InputError(f"the cell changes during the run, and the .cell file lacks step {step}")
    return {step: first}
