"""Tables of numbers in the text formats of fitting codes."""

from collections.abc import Iterable, Sequence

import numpy as np

from app.errors import InputError
from app.files.formats.xyz_comment import as_floats
from app.files.frame import Frame, Properties
from app.files.precision import decimals_written, lattice_step, tolerance_for, with_lattice
from app.geometry.graph import Array, Graph

Rows = Sequence[Sequence[str]]


def table(rows: Rows, width: int, what: str) -> Array:
    """`[rows, width]`, also from Fortran's `1.5D+00`."""
    if not rows or any(len(row) != width for row in rows):
        raise InputError(f"{what} should have {width} numbers a line; a line is missing or cut")
    try:
        return np.array(as_floats([word for row in rows for word in row]), float).reshape(-1, width)
    except ValueError as error:
        raise InputError(f"a value of {what} is not a number ({error})") from error


def in_voigt_order(stress: Array) -> Array:
    """VASP lists xx, yy, zz, xy, yz, zx, and Voigt xx, yy, zz, yz, xz, xy."""
    return stress.ravel()[[0, 1, 2, 4, 5, 3]]


def frame_from_rows(
    z: Iterable[int], positions: Rows, cell: Rows, properties: Properties, arrays: dict[str, Array]
) -> Frame:
    """With the tolerance that the digits show. Each row of `cell` is a periodic direction."""
    lattice = table(cell, 3, "the cell") if cell else np.empty((0, 3))
    graph = Graph.from_arrays(list(z), table(positions, 3, "the positions"), lattice=lattice)
    if any(len(values) != len(graph) for values in arrays.values()):
        raise InputError("it has forces for another number of atoms than positions")
    tolerance = tolerance_for(decimals_written(as_floats([x for row in positions for x in row])))
    step = lattice_step(lattice) if cell else 0.0
    return Frame(graph, with_lattice(tolerance, graph.pos, lattice, step), properties, arrays)
