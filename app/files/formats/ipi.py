"""i-PI's title line, which has the cell and the units: `CELL(abcABC): … positions{atomic_unit}`."""

import re
from dataclasses import replace

import numpy as np

from app.errors import InputError, NoPositions
from app.files.conversion import in_angstrom
from app.files.frame import Frame
from app.files.hints import Hints
from app.files.units import ASK_FOR_UNITS, length_unit
from app.geometry.graph import Array, Graph

# The notation of the cell in any brackets, and its numbers.
CELL = re.compile(r"CELL[(\[{](abcABC|H|GENH)[)\]}]:((?:\s+[-+]?[\d.]+(?:e[-+]?\d+)?)+)", re.I)
UNIT = re.compile(r"\b(\w+)\{([a-z_/]+)\}(?!:)", re.IGNORECASE)  # as in cell{angstrom}
POSITIONS = ("positions", "x_centroid", "x_centroid_even", "x_centroid_odd")


def require_positions(title: str) -> None:
    """Refuse a file in which i-PI has written something else, such as forces, as coordinates."""
    units = _units(title)
    quantities = units.keys() - {"cell", *POSITIONS}
    if "cell" in units and quantities:
        raise NoPositions(f"it holds i-PI's {min(quantities)}, and no positions")


def states_units(title: str) -> bool:
    """Whether a title gives the unit of its positions, as i-PI's do."""
    return any(quantity in POSITIONS for quantity in _units(title))


def with_its_cell(frame: Frame, title: str, hints: Hints) -> Frame:
    """Convert a frame to Å, and give it the cell in its title. Without one, it keeps its own."""
    units = _units(title)
    positions_unit = hints.units
    cell_unit = hints.units
    for quantity in POSITIONS:
        if quantity in units:
            positions_unit = length_unit(units[quantity])
    if "cell" in units:
        cell_unit = length_unit(units["cell"])
    if positions_unit is None or cell_unit is None:
        raise InputError(f"i-PI's line does not give the units of its lengths; {ASK_FOR_UNITS}")
    used_hints = frame.hints
    if not states_units(title) or "cell" not in units:
        used_hints = (*frame.hints, "units")

    cell = frame.graph.lattice
    stated_cell = CELL.search(title)
    if stated_cell:
        cell = _cell(stated_cell[1].upper(), np.array(stated_cell[2].split(), float))
    converted = in_angstrom(frame, positions_unit)
    graph = Graph.from_arrays(frame.graph.z, converted.graph.pos, lattice=cell_unit * cell)
    return replace(converted, graph=graph, box=None, hints=used_hints, text=None)


def _units(title: str) -> dict[str, str]:
    return {quantity.lower(): unit for quantity, unit in UNIT.findall(title)}


def _cell(notation: str, numbers: Array) -> Array:
    """The cell vectors as rows `[3, 3]`."""
    from ase.geometry import cellpar_to_cell

    if notation == "ABCABC" and len(numbers) == 6:  # three lengths and three angles
        try:
            return cellpar_to_cell(numbers)
        except (AssertionError, ZeroDivisionError) as error:
            raise InputError("the angles of i-PI's cell enclose no volume") from error
    if notation == "H" and len(numbers) == 9:  # the vectors are columns
        return numbers.reshape(3, 3).T
    if notation == "GENH" and len(numbers) == 9:
        return numbers.reshape(3, 3)
    raise InputError(f"i-PI's cell has {len(numbers)} numbers")
