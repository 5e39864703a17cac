"""From a CIF's sites to all atoms of its cell, under the one symmetry that the file allows."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from app.errors import InputError
from app.files.formats.space_group import Symmetry
from app.geometry.graph import MAX_NODES, Array, lengths, require_size
from app.geometry.lattice import fractional

OWN_IMAGE = 0.4  # Å; a site this close to its image lies on a special position
SAME_SITE = 0.1  # Å


@dataclass(frozen=True)
class Sites:
    labels: list[str]
    z: Array
    fractions: Array  # of the cell, or in Å if there is none


def only_reading(
    candidates: list[Symmetry],
    sites: Sites,
    lattice: Array,
    formula: dict[int, float],
    units: float,
) -> tuple[Symmetry, Array, Array]:
    readings, failures = [], []
    for symmetry in candidates:
        try:
            readings.append((symmetry, *_expanded(sites, symmetry, lattice)))
        except InputError as error:
            failures.append(error)
    if not readings:
        raise failures[0]
    of_one_unit = [reading for reading in readings if agrees(reading[1], formula, units)]
    of_the_cell = [reading for reading in readings if agrees(reading[1], formula, units=1)]
    readings = of_one_unit or of_the_cell or readings
    first, *others = readings
    for other in others:
        if (
            len(other[1]) != len(first[1])
            or _nearest(first[2], other[2], lattice).max() > SAME_SITE
        ):
            raise InputError(
                f"the sites give {len(first[1])} atoms under {first[0].name}, and {len(other[1])} "
                f"under {other[0].name}, and no formula settles which is meant. State the origin "
                "in _space_group_IT_coordinate_system_code, or list all the symmetry operations"
            )
    return first


def agrees(z: Array, formula: dict[int, float], units: float) -> bool:
    """Hydrogen is left out, as many files have it in the formula alone."""
    found = Counter(z[z > 1].tolist())
    if not found or found.keys() != formula.keys() - {1}:
        return bool(formula) and not found
    multiples = np.array([count / (formula[element] or np.nan) for element, count in found.items()])
    return np.allclose(multiples, units if units > 0 else multiples[0], rtol=0.02)


def _expanded(sites: Sites, symmetry: Symmetry, lattice: Array) -> tuple[Array, Array]:
    """All atoms of the cell, each once."""
    operations = symmetry.operations
    if len(sites.z) * len(operations) > 50 * MAX_NODES:
        require_size(len(sites.z) * len(operations))
    images = np.einsum("oij,sj->soi", operations[:, :3, :3], sites.fractions) + operations[:, :3, 3]
    kept = np.ones(images.shape[:2], bool)
    for later in range(1, len(operations)):
        steps = images[:, :later] - images[:, later, None]
        kept[:, later] = lengths((steps - steps.round()) @ lattice).min(axis=1) > OWN_IMAGE
    site, pos = np.nonzero(kept)[0], (images[kept] % 1) @ lattice
    require_size(len(site))
    tree = _tree(pos, lattice)
    first = np.array([min(near) for near in tree.query_ball_point(tree.data, SAME_SITE)])
    for atom in np.flatnonzero(sites.z[site] != sites.z[site[first]])[:1]:
        one, other = (sites.labels[site[index]] for index in (first[atom], atom))
        raise InputError(f"{one} and {other} share a site; keep one ordered structure")
    is_first = first == np.arange(len(first))
    return sites.z[site[is_first]], pos[is_first]


def _nearest(pos: Array, others: Array, lattice: Array) -> Array:
    return _tree(pos, lattice).query(_tree(others, lattice).data)[0]


def _tree(pos: Array, lattice: Array) -> cKDTree:
    """Along the cell's axes, which is near enough to find atoms that coincide."""
    sides = lengths(lattice)
    return cKDTree(fractional(pos, lattice) % 1 % 1 * sides % sides, boxsize=sides)
