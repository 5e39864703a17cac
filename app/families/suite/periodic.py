"""Wires, sheets and crystals, whose edges run through the faces of the cell."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from app.families.shapes import circle
from app.families.suite.construction import C, Graphs, N, Rng, attached, bond, each, rod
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
    period, size = cell[1, 1], moved + opposed + in_plane
    x = np.append(rng.uniform(0.5, 1.2, moved + opposed), np.zeros(in_plane))
    y = period * np.concatenate([[0.25] * moved, [0] * opposed, rng.uniform(0.3, 0.45, in_plane)])
    z, graphs = rng.uniform(0, 2.4, size), []
    for side in (1, -1):
        half = np.column_stack([x * np.where(np.arange(size) < moved, side, 1), y, z])
        pos = np.vstack([half, half * (-1, 1, 1) + (0, period / 2, 0)])
        graphs.append(_cell([C] * len(pos), pos, cell[[1, 2, 0][:directions]]))
    return _connected(graphs, 2.4)


def polytypes(first: str, second: str, rng: Rng) -> Graphs:
    length = bond(rng)
    return _connected([stacked(first, length), stacked(second, length)], BONDS)


def stacked(stacking: str, length: float) -> Graph:
    """Each layer slips left or right. `ll` is diamond, and `lr` is lonsdaleite."""
    plane = circle([0, 60], length * (8 / 3) ** 0.5)
    slip, up = plane.sum(axis=0) / 3, np.array([0, 0, length])
    steps = [step for letter in stacking for step in (up, SIGNS[letter] * slip + up / 3)]
    *pos, repeat = np.cumsum(steps, axis=0)
    return _cell([C] * len(steps), [np.zeros(3), *pos], [*plane, repeat])


def rotor_wire(fold: int, hops: int, rng: Rng) -> Graphs:
    spacing, radius = bond(rng), rng.uniform(1.1, 1.2)
    first = attached(rod(2 * hops, spacing), 0, arms(fold, 0, radius, 0))
    graphs = [attached(first, hops, arms(fold, turn, radius, 0)) for turn in (0, 180 / fold)]
    repeat = [(0, 0, 2 * hops * spacing)]
    return _connected([_cell(graph.z, graph.pos, repeat) for graph in graphs], spacing + 0.05)


def screw(size: int, rng: Rng) -> Graphs:
    rise, chord, steps = rng.uniform(0.9, 1), rng.uniform(1.1, 1.2), np.arange(size)
    pos = circle(steps * 360 / size, chord / 2 / np.sin(np.pi / size))
    pos[:, 2] = rise * steps
    wires = [_cell([C] * size, pos * (1, hand, 1), [(0, 0, size * rise)]) for hand in (1, -1)]
    return _connected(wires, BONDS)


def shear(directions: int, rng: Rng) -> Graphs:
    length, angles = bond(rng), (90, rng.uniform(74, 80))
    lattices = [length * np.vstack([circle([0, angle]), (0, 0, 1)]) for angle in angles]
    cells = [_cell([C], [(0, 0, 0)], lattice[:directions]) for lattice in lattices]
    return _connected(cells, length + 0.03)


def dopants(size: int, rng: Rng) -> Graphs:
    length, sites = bond(rng), np.array(list(product(range(size), range(size), [0])))
    lattice, half, graphs = size * length * np.eye(3)[:2], size // 2, []
    for other in ((half, size - half - 1, 0), (half, size - half - 2, 0)):
        is_dopant = (sites == other).all(axis=1) | ~sites.any(axis=1)
        graphs.append(_cell(np.where(is_dopant, N, C), length * sites, lattice))
    return _connected(graphs, BONDS)


def _cell(z: ArrayLike, pos: ArrayLike, lattice: ArrayLike) -> Graph:
    return Graph.from_arrays(z, pos, lattice=lattice)


def _connected(cells: Sequence[Graph], least: float) -> Graphs:
    """At a cutoff in the widest gap among the distances just above `least`."""
    found: Array = np.concatenate([connect(one, least + LEEWAY).edge_lengths() for one in cells])
    bounds = np.sort([least, *found[found > least], least + LEEWAY])
    widest = np.diff(bounds).argmax()
    cutoff = round(float(bounds[widest : widest + 2].mean()), 3)
    return [connect(one, cutoff) for one in cells]


GLIDES = product([(1, 1, 1), (2, 1, 1), (1, 2, 1), (1, 1, 2)], (1, 2, 3))
STACKINGS = [("ll", "lr"), ("lll", "llr"), ("llrr", "lrlr"), ("llrr", "lllr"), ("llll", "llrr")]
STACKINGS += [("lllrr", "llllr"), ("lllrrr", "llrlrr")]

CONSTRUCTIONS = [
    *each(
        glide,
        "{} + {} + {} pairs of atoms, periodic in {}D, with the same distances at any cutoff.",
        *((*counts, directions) for counts, directions in GLIDES),
        redraw=glide,
    ),
    *each(polytypes, "Diamond's layers, stacked {} or {}.", *STACKINGS),
    *each(
        rotor_wire,
        "{}-fold stars {} bonds apart on a wire, eclipsed or staggered.",
        *product([1], range(2, 7)),
        *product(range(2, 7), (2, 3)),
    ),
    *each(
        screw,
        "An endless helix of {} atoms a turn, and its mirror image.",
        *range(3, 7),
        group="SO3",
    ),
    *each(shear, "A lattice of one atom in {}D, square or sheared, with the same bonds.", 2, 3),
    *each(dopants, "Two dopants in a square sheet of {0} × {0}, at two distances.", *range(3, 7)),
]
