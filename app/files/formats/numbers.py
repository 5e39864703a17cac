"""Tables of numbers in the text formats of fitting codes."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from app.errors import InputError
from app.files.formats.typed import as_floats
from app.files.frame import Frame, Properties
from app.files.precision import decimals_written, lattice_step, tolerance_for, with_lattice
from app.geometry.graph import Array, Graph

Rows = Sequence[Sequence[str]]  # the words of each line


def table(rows: Rows, width: int, what: str) -> Array:
    """Convert words to floats `[rows, width]`. Fortran's `1.5D+00` is a number too.

    Args:
        rows: There must be at least one.
        width: The number of words that each must have.
        what: What messages call them, such as "the forces".
    """
    if not rows or any(len(row) != width for row in rows):
        raise InputError(f"{what} should have {width} numbers a line; a line is missing or cut")
    words = as_floats(chain.from_iterable(rows))
    try:
        return np.array(words, float).reshape(-1, width)
    except ValueError as error:
        raise InputError(f"a value of {what} is not a number ({error})") from error


def in_voigt_order(stress: Array) -> Array:
    """Reorder VASP's xx, yy, zz, xy, yz, zx as Voigt's xx, yy, zz, yz, xz, xy."""
    return stress.ravel()[[0, 1, 2, 4, 5, 3]]


def frame_from_rows(
    z: Iterable[int], positions: Rows, cell: Rows, properties: Properties, arrays: dict[str, Array]
) -> Frame:
    """Make a frame from words, with the tolerance that their digits show.

    Args:
        z: The atomic numbers.
        positions: Three words for each atom, in Å.
        cell: Three words for each periodic direction, in Å. Empty for a molecule.
        properties: The values of the whole frame, by key.
        arrays: The values with a row for each atom, by key.
    """
    lattice = np.empty((0, 3))
    if cell:
        lattice = table(cell, 3, "the cell")
    graph = Graph.from_arrays(list(z), table(positions, 3, "the positions"), lattice=lattice)
    if any(len(values) != len(graph) for values in arrays.values()):
        raise InputError("it has forces for another number of atoms than positions")
    decimals = decimals_written(as_floats(chain.from_iterable(positions)))
    tolerance = tolerance_for(decimals)
    if cell:
        tolerance = with_lattice(tolerance, graph.pos, lattice, lattice_step(lattice))
    return Frame(graph, tolerance, properties, arrays)
