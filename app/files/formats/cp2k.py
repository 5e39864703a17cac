"""CP2K's trajectories: NAME-pos-1.xyz, with NAME-frc-1.xyz and NAME-1.cell if they lie beside it.

Its positions are in Å, and its labels in hartree and bohr, so the labels become eV and eV/Å.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from ase.units import Bohr, Hartree

from app.errors import InputError, located
from app.files.formats import xyz
from app.files.formats.xyz_dialects import CP2K
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.labels import ENERGY, FORCES, find, number
from app.files.source import Source
from app.geometry.graph import Array, Graph

NO_CELL = "CP2K's XYZ holds no cell and no .cell file lies beside it, so it is not periodic here."

Step = tuple[str, ...]  # its number and its energy, since a restarted run repeats numbers


def read(source: Source) -> Iterator[Unparsed]:
    forces, cells = _forces(source), _cells(source)
    for comment, atom_lines, trailer in xyz.blocks(source):
        if (step := CP2K.match(comment)) is None:  # another program's file with such a name
            yield Unparsed(xyz.parse, (comment, atom_lines, trailer, source.hints), len(atom_lines))
            continue
        if cells and int(step[1]) not in cells:
            cells |= _cell_of_a_missing_step(cells, int(step[1]))
        beside = forces.get(step.groups()), cells.get(int(step[1]))
        yield Unparsed(_frame, (comment, atom_lines, *beside, source.hints), 2 * len(atom_lines))


def _frame(
    comment: str, atom_lines: str, force_lines: str | None, cell: Array | None, hints: Hints
) -> Frame:
    frame = xyz.parse(comment, atom_lines, [], hints)
    properties = {k: v for k, v in frame.properties.items() if k != find(frame.properties, ENERGY)}
    properties[ENERGY], arrays = number(frame, ENERGY) * Hartree, {}
    if force_lines is not None:
        forces = xyz.Columns({FORCES: ("R", 1, 3)}, force_lines)[FORCES]
        if forces.shape != frame.graph.pos.shape:
            raise InputError("the -frc- file has other atoms at this step")
        arrays[FORCES] = forces * (Hartree / Bohr)
    graph = Graph.from_arrays(frame.graph.z, frame.graph.pos, lattice=() if cell is None else cell)
    notes = [*frame.notes, NO_CELL] if cell is None else frame.notes
    return replace(frame, graph=graph, properties=properties, arrays=arrays, notes=notes, text=None)


def _forces(source: Source) -> dict[Step, str]:
    path = source.path.with_name("-frc-".join(source.path.name.rsplit("-pos-", 1)))
    found, beside = {}, Source(path)
    with located(path.name):
        for comment, lines, _ in xyz.blocks(beside) if path.is_file() else ():
            beside.unpacked = 0
            if step := CP2K.match(comment):
                found[step.groups()] = lines
    return found


def _cells(source: Source) -> dict[int, Array]:
    """By step. A row has the step, the time, the three vectors in Å, and the volume."""
    name = "-".join(source.plain_name.rsplit("-pos-", 1))
    path = source.path.with_name(name).with_suffix(".cell")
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
