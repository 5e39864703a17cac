"""Where two crystals differ, once they have been laid over each other."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array, lengths
from app.geometry.lattice import images, reduced, wrapped
from app.report.blocks import Structure
from app.report.structures import MOVED

LEAST_HALF_WIDTH = 6.0  # Å, of a column: a few atoms in each layer
LEAST_HALF_DEPTH = 1.5  # Å
BEYOND = 5.0  # Å that are shown past the first difference: about two layers
OFF_CENTRE = 0.013  # Å, so that the faces of a column pass through no atoms of a regular crystal


def period(structure: Structure) -> float:
    """The length of the longest vector of its reduced cell, in Å."""
    return float(lengths(reduced(structure.graph.lattice)).max())


def has_no_partner(z: Array, offsets: Array, other: Structure) -> Array:
    """`[atoms]`: whether the other crystal lacks an atom of that element in that place.

    Args:
        z: `[atoms]`, their atomic numbers.
        offsets: `[atoms, 3]`, their positions from their own crystal's centre, in Å.
        other: A crystal with a centre.
    """
    lattice = reduced(other.graph.lattice)
    shifts = images(np.ones(len(lattice), int)) @ lattice
    cell = wrapped(other.graph.pos - other.centre, lattice)
    tree = cKDTree((shifts[:, None] + cell).reshape(-1, 3))
    distances, nearest = tree.query(wrapped(offsets, lattice))
    return (distances > MOVED) | (other.graph.z[nearest % len(cell)] != z)


def columns(crystals: Sequence[Structure]) -> list[tuple[Array, Array]]:
    """The same column of two crystals, along their stacking and past their first difference.

    Two stackings can agree for longer than either's period, but not for the sum of both.

    Returns:
        For each, the numbers `[atoms]` and the positions `[atoms, 3]` from its centre.
    """
    shortest, middle, _ = reduced(max(crystals, key=period).graph.lattice)
    towards = shortest / lengths(shortest)
    up = np.cross(shortest, middle)
    up /= lengths(up)
    axes = np.array([np.cross(up, towards), up, towards])
    longest = max(map(period, crystals))
    half_width = max(LEAST_HALF_WIDTH, lengths(middle) / 2)
    half_depth = max(LEAST_HALF_DEPTH, lengths(shortest) / 2)
    half_sides = np.array([half_width, longest + BEYOND, half_depth])

    heights_of_differences = []
    for crystal, other in zip(crystals, crystals[::-1], strict=True):
        atoms, offsets = _in_a_box(crystal, axes, half_sides)
        differs = has_no_partner(crystal.graph.z[atoms], offsets, other)
        heights_of_differences.extend(np.abs(offsets[differs] @ up))
    half_sides[1] = max(longest / 2, min(heights_of_differences, default=0) + BEYOND)
    return [_in_a_box(crystal, axes, half_sides) for crystal in crystals]


def _in_a_box(crystal: Structure, axes: Array, half_sides: Array) -> tuple[Array, Array]:
    """The atoms and images in a box about the centre, whose edges lie along the rows of `axes`."""
    lattice = reduced(crystal.graph.lattice)
    cells = half_sides @ np.abs(axes @ np.linalg.inv(lattice))
    shifts = images(np.ceil(cells).astype(int) + 1) @ lattice
    cell = wrapped(crystal.graph.pos - crystal.centre, lattice)
    offsets = (shifts[:, None] + cell).reshape(-1, 3)
    atoms = np.tile(np.arange(len(cell)), len(shifts))
    is_inside = (np.abs(offsets @ axes.T - OFF_CENTRE) < half_sides).all(axis=1)
    return atoms[is_inside], offsets[is_inside]
