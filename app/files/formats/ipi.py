"""i-PI's title line, which has the cell and the units: `CELL(abcABC): … positions{atomic_unit}`."""

import re
from dataclasses import replace

import numpy as np

from app.errors import InputError, NoPositions
from app.files.conversion import in_angstrom
from app.files.frame import Frame
from app.files.hints import Hints
from app.files.units import ASK_FOR_UNITS, length_unit
from app.geometry.graph import Graph

CELL = re.compile(r"CELL[(\[{](abcABC|H|GENH)[)\]}]:((?:\s+[-+]?[\d.]+(?:e[-+]?\d+)?)+)", re.I)
UNIT = re.compile(r"\b(\w+)\{([a-z_/]+)\}(?!:)", re.IGNORECASE)
POSITIONS = {"positions", "x_centroid", "x_centroid_even", "x_centroid_odd"}


def require_positions(title: str) -> None:
    units = _units(title)
    if "cell" in units and (others := units.keys() - POSITIONS - {"cell"}):
        raise NoPositions(f"it holds i-PI's {min(others)}, and no positions")


def states_units(title: str) -> bool:
    return bool(_units(title).keys() & POSITIONS)


def with_its_cell(frame: Frame, title: str, hints: Hints) -> Frame:
    """In Å. A title that has no cell leaves the frame's own."""
    units = _units(title)
    stated = next((length_unit(units[key]) for key in units.keys() & POSITIONS), None)
    of_positions = stated or hints.units
    of_cell = length_unit(units["cell"]) if "cell" in units else hints.units
    if of_positions is None or of_cell is None:
        raise InputError(f"i-PI's line does not give the units of its lengths; {ASK_FOR_UNITS}")
    cell = _cell(title) if CELL.search(title) else frame.graph.lattice
    converted = in_angstrom(frame, of_positions)
    graph = Graph.from_arrays(frame.graph.z, converted.graph.pos, lattice=of_cell * cell)
    used = frame.hints if stated and "cell" in units else (*frame.hints, "units")
    return replace(converted, graph=graph, box=None, hints=used, text=None)


def _units(title: str) -> dict[str, str]:
    return {quantity.lower(): unit for quantity, unit in UNIT.findall(title)}


def _cell(title: str) -> np.ndarray:
    from ase.geometry import cellpar_to_cell

    [(notation, text), *_] = CELL.findall(title)
    numbers, notation = np.array(text.split(), float), notation.upper()
    if len(numbers) != (6 if notation == "ABCABC" else 9):
        raise InputError(f"i-PI's cell has {len(numbers)} numbers")
    if notation == "ABCABC":
        return cellpar_to_cell(numbers)
    return numbers.reshape(3, 3).T if notation == "H" else numbers.reshape(3, 3)
