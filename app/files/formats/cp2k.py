"""CP2K's trajectories: NAME-pos-1.xyz, with NAME-frc-1.xyz and NAME-1.cell if they lie beside it.

Its positions are in Å, and its labels in hartree and bohr, also with `FORMAT EXTXYZ`.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.errors import InputError, located
from app.files.formats import xyz
from app.files.formats.xyz_columns import AtomColumns, ColumnSpan
from app.files.formats.xyz_dialects import Cp2kStep, cp2k_step
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.keys import FORCES
from app.files.signs import CP2K_POSITIONS
from app.files.source import SourceFile
from app.files.units import ATOMIC_UNITS
from app.geometry.graph import Array, Graph

FORCE_COLUMNS = {FORCES: ColumnSpan("R", start=1, width=3)}
NO_CELL = "CP2K's XYZ holds no cell and no .cell file lies beside it, so it is not periodic here."


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each step of the trajectory, with its forces and its cell from the files beside it."""
    force_lines = {}
    cells = {}
    if companions(source):  # `--format cp2k` may name any file
        forces_file, cells_file = companions(source)
        force_lines = _force_lines(forces_file)
        cells = _cells(cells_file)
    for block in xyz.blocks(source):
        step = cp2k_step(block.comment)
        if step is None:  # another program's file with such a name
            yield Unparsed(xyz.parse, (*block, source.hints), len(block.atom_lines))
            continue
        if cells and step.number not in cells:
            cells[step.number] = _constant_cell(cells, step.number)
        arguments = (block, force_lines.get(step), cells.get(step.number), source.hints)
        yield Unparsed(_frame, arguments, 2 * len(block.atom_lines))


def companions(source: SourceFile) -> list[Path]:
    """Where the forces and the cells of a trajectory would lie. Empty for any other file."""
    if CP2K_POSITIONS not in source.plain_name:
        return []
    project, _, rest = source.path.name.rpartition(CP2K_POSITIONS)
    forces = source.path.with_name(f"{project}-frc-{rest}")
    project, _, rest = source.plain_name.rpartition(CP2K_POSITIONS)
    cells = source.path.with_name(f"{project}-{rest}").with_suffix(".cell")
    return [forces, cells]


def _frame(block: xyz.XyzBlock, force_lines: str | None, cell: Array | None, hints: Hints) -> Frame:
    frame = xyz.parse(block.comment, block.atom_lines, [], replace(hints, units=None))
    frame = replace(frame, units=ATOMIC_UNITS, text=None)
    if force_lines is not None:
        forces = AtomColumns(FORCE_COLUMNS, force_lines)[FORCES]
        if forces.shape != frame.graph.pos.shape:
            raise InputError("the -frc- file has other atoms at this step")
        frame = replace(frame, arrays={FORCES: forces})
    if frame.box is not None:
        return frame
    if cell is None:
        return replace(frame, notes=[*frame.notes, NO_CELL])
    return replace(frame, graph=Graph.from_arrays(frame.graph.z, frame.graph.pos, lattice=cell))


def _force_lines(path: Path) -> dict[Cp2kStep, str]:
    """The atoms' lines of the -frc- file, by step."""
    if not path.is_file():
        return {}
    source = SourceFile(path)
    lines_by_step = {}
    with located(path.name):
        for block in xyz.blocks(source):
            source.unpacked = 0
            step = cp2k_step(block.comment)
            if step is not None:
                lines_by_step[step] = block.atom_lines
    return lines_by_step


def _cells(path: Path) -> dict[int, Array]:
    """By step. A row has the step, the time, the three vectors in Å, and the volume."""
    if not path.is_file():
        return {}
    try:
        table = np.loadtxt(SourceFile(path).lines(), ndmin=2)
        return {int(row[0]): row[2:11].reshape(3, 3) for row in table}
    except ValueError as error:
        raise InputError(f"{path.name} is truncated, or is not CP2K's table of cells") from error


def _constant_cell(cells: dict[int, Array], step: int) -> Array:
    """The cell of a step that the table lacks, which is known only if it never changes."""
    first, *later = cells.values()
    if any((cell != first).any() for cell in later):
        raise InputError(f"the cell changes during the run, and the .cell file lacks step {step}")
    return first
