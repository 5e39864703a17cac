"""Wires, sheets and crystals, whose edges run through the faces of the cell."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from app.families.shapes import circle
from app.families.suite.construction import C, Graphs, N, Rng, attached, bond, rod, series
from app.families.suite.rotors import arms
from app.geometry.graph import Array, Graph
from app.geometry.neighbours import connect

BONDS = 1.7  # Å; a cutoff that keeps the bonds
LEEWAY = 0.15  # Å by which a cutoff may grow, to keep clear of all distances
SIGNS = {"l": 1, "r": -1}


def glide(moved: int, opposed: int, in_plane: int, directions: int, rng: Rng) -> Graphs:
    """After Pozdnyakov and Ceriotti 2022. Each atom has a partner at (−x, y + half a period, z).

    An atom at y = 0 is as far from both of a pair at a quarter period, so those may swap sides.
    """
    cell = np.diag(rng.uniform((3.3, 3.8, 3.3), (3.8, 4.4, 3.8)))
    period = cell[1, 1]
    lattice = cell[[1, 2, 0][:directions]]  # a wire runs along y, and a sheet along y and z

    size = moved + opposed + in_plane  # half of the atoms, in this order
    x = np.append(rng.uniform(0.5, 1.2, moved + opposed), np.zeros(in_plane))
    y = period * np.concatenate([[0.25] * moved, [0] * opposed, rng.uniform(0.3, 0.45, in_plane)])
    z = rng.uniform(0, 2.4, size)
    graphs = []
    for side in (1, -1):
        half = np.column_stack([x, y, z])
        half[:moved, 0] *= side
        partners = half * (-1, 1, 1) + (0, period / 2, 0)
        graphs.append(_cell([C] * 2 * size, np.vstack([half, partners]), lattice))
    return _connected(graphs, 2.4)


def polytypes(first: str, second: str, rng: Rng) -> Graphs:
    length = bond(rng)
    return _connected([stacked(first, length), stacked(second, length)], BONDS)


def stacked(stacking: str, length: float) -> Graph:
    """A polytype of diamond, without edges.

    Args:
        stacking: Whether each layer slips left or right. `ll` is diamond, and `lr` is lonsdaleite.
        length: Of a bond, in Å.
    """
    plane = circle([0, 60], length * (8 / 3) ** 0.5)
    slip = plane.sum(axis=0) / 3
    up = np.array([0, 0, length])
    steps = []
    for letter in stacking:
        steps += [up, SIGNS[letter] * slip + up / 3]
    *pos, repeat = np.cumsum(steps, axis=0)
    return _cell([C] * len(steps), [np.zeros(3), *pos], [*plane, repeat])


def rotor_wire(fold: int, hops: int, rng: Rng) -> Graphs:
    spacing = bond(rng)
    radius = rng.uniform(1.1, 1.2)
    with_first_rotor = attached(rod(2 * hops, spacing), 0, arms(fold, 0, radius, 0))
    lattice = [(0, 0, 2 * hops * spacing)]
    wires = []
    for dihedral in (0, 180 / fold):
        unit = attached(with_first_rotor, hops, arms(fold, dihedral, radius, 0))
        wires.append(_cell(unit.z, unit.pos, lattice))
    return _connected(wires, spacing + 0.05)


def screw(size: int, rng: Rng) -> Graphs:
    rise = rng.uniform(0.9, 1)  # Å along the axis, from one atom to the next
    chord = rng.uniform(1.1, 1.2)  # Å across it
    steps = np.arange(size)
    pos = circle(steps * 360 / size, chord / 2 / np.sin(np.pi / size))
    pos[:, 2] = rise * steps
    lattice = [(0, 0, size * rise)]
    wires = [_cell([C] * size, pos * (1, handedness, 1), lattice) for handedness in (1, -1)]
    return _connected(wires, BONDS)


def shear(directions: int, rng: Rng) -> Graphs:
    length = bond(rng)
    cells = []
    for angle in (90, rng.uniform(74, 80)):
        lattice = length * np.vstack([circle([0, angle]), (0, 0, 1)])
        cells.append(_cell([C], [(0, 0, 0)], lattice[:directions]))
    return _connected(cells, length + 0.03)


def dopants(size: int, rng: Rng) -> Graphs:
    """One nitrogen is at the origin, and the second at one of two far sites."""
    length = bond(rng)
    sites = np.array(list(product(range(size), range(size), [0])))
    lattice = size * length * np.eye(3)[:2]
    half = size // 2
    is_origin = ~sites.any(axis=1)
    graphs = []
    for second_site in ((half, size - half - 1, 0), (half, size - half - 2, 0)):
        is_dopant = is_origin | (sites == second_site).all(axis=1)
        graphs.append(_cell(np.where(is_dopant, N, C), length * sites, lattice))
    return _connected(graphs, BONDS)


def _cell(z: ArrayLike, pos: ArrayLike, lattice: ArrayLike) -> Graph:
    return Graph.from_arrays(z, pos, lattice=lattice)


def _connected(cells: Sequence[Graph], least: float) -> Graphs:
    """Give the cells edges, at a cutoff in the widest gap of the distances just above `least` Å."""
    most = least + LEEWAY
    distances: Array = np.concatenate([connect(cell, most).edge_lengths() for cell in cells])
    bounds = np.sort([least, *distances[distances > least], most])
    widest = np.diff(bounds).argmax()
    cutoff = round(float(bounds[widest : widest + 2].mean()), 3)
    return [connect(cell, cutoff) for cell in cells]


GLIDES = product([(1, 1, 1), (2, 1, 1), (1, 2, 1), (1, 1, 2)], (1, 2, 3))
STACKINGS = [
    ("ll", "lr"),
    ("lll", "llr"),
    ("llrr", "lrlr"),
    ("llrr", "lllr"),
    ("llll", "llrr"),
    ("lllrr", "llllr"),
    ("lllrrr", "llrlrr"),
]

CONSTRUCTIONS = [
    *series(
        glide,
        "{} + {} + {} pairs of atoms, periodic in {}D, with the same distances at any cutoff.",
        *((*counts, directions) for counts, directions in GLIDES),
        redraw=glide,
    ),
    *series(polytypes, "Diamond's layers, stacked {} or {}.", *STACKINGS),
    *series(
        rotor_wire,
        "{}-fold stars {} bonds apart on a wire, eclipsed or staggered.",
        *product([1], range(2, 7)),
        *product(range(2, 7), (2, 3)),
    ),
    *series(
        screw,
        "An endless helix of {} atoms a turn, and its mirror image.",
        *range(3, 7),
        group="SO3",
    ),
    *series(shear, "A lattice of one atom in {}D, square or sheared, with the same bonds.", 2, 3),
    *series(dopants, "Two dopants in a square sheet of {0} × {0}, at two distances.", *range(3, 7)),
]
