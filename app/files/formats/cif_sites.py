"""From a CIF's sites to all atoms of its cell, under the one symmetry that the file allows."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from app.errors import InputError
from app.files.formats.space_group import SpaceGroupSetting
from app.geometry.graph import MAX_NODES, Array, lengths, require_size
from app.geometry.lattice import fractional

OWN_IMAGE = 0.4  # Å; a site this close to its image lies on a special position, and was rounded
SAME_SITE = 0.1  # Å; two atoms this close are one atom, listed twice
FORMULA_ROUNDING = 0.02  # relative; a formula may have counts such as 0.33
MAX_IMAGES = 50 * MAX_NODES  # most images of a special position coincide, so more are allowed

Formula = dict[int, float]  # the number of atoms, by atomic number


@dataclass(frozen=True)
class Sites:
    """The atoms that a CIF lists.

    Attributes:
        labels: Their names, such as Si1.
        z: Their atomic numbers `[sites]`.
        coordinates: `[sites, 3]`, as fractions of the cell. In Å if there is no cell.
    """

    labels: list[str]
    z: Array
    coordinates: Array


class FilledCell(NamedTuple):
    """The atomic numbers `[atoms]` and the positions `[atoms, 3]` in Å that a setting gives."""

    setting: SpaceGroupSetting
    z: Array
    pos: Array


def only_filling(
    settings: list[SpaceGroupSetting],
    sites: Sites,
    lattice: Array,
    formula: Formula,
    formula_units: float,
) -> FilledCell:
    """Fill the cell with atoms, and refuse a file that leaves open which crystal it means.

    Args:
        settings: The sets of symmetry operations that the file allows.
        sites: The atoms that it lists.
        lattice: `[3, 3]` in Å.
        formula: Its formula, which may rule out some settings. Empty if it has none.
        formula_units: How often the cell holds that formula, or NaN.
    """
    cells = []
    failures = []
    for setting in settings:
        try:
            cells.append(_filled(sites, setting, lattice))
        except InputError as error:
            failures.append(error)
    if not cells:
        raise failures[0]

    with_formula_of_a_unit = [cell for cell in cells if agrees(cell.z, formula, formula_units)]
    with_formula_of_the_cell = [cell for cell in cells if agrees(cell.z, formula, 1)]
    first, *rivals = with_formula_of_a_unit or with_formula_of_the_cell or cells
    for rival in rivals:
        if not _coincide(first, rival, lattice):
            raise InputError(
                f"the sites give {len(first.z)} atoms under {first.setting.name}, and "
                f"{len(rival.z)} under {rival.setting.name}, and no formula settles which is "
                "meant. State the origin in _space_group_IT_coordinate_system_code, or list all "
                "the symmetry operations"
            )
    return first


def agrees(z: Array, formula: Formula, formula_units: float) -> bool:
    """Whether the atoms `z` are so many units of the formula. For NaN, any multiple will do.

    Hydrogen is left out, as many files have it in the formula alone.
    """
    counts = Counter(z[z > 1].tolist())
    if not counts:
        return bool(formula)
    if counts.keys() != formula.keys() - {1}:
        return False
    multiples = [count / (formula[element] or np.nan) for element, count in counts.items()]
    expected = formula_units if formula_units > 0 else multiples[0]
    return np.allclose(multiples, expected, rtol=FORMULA_ROUNDING)


def _filled(sites: Sites, setting: SpaceGroupSetting, lattice: Array) -> FilledCell:
    """All atoms of the cell, each once."""
    image_count = len(sites.z) * len(setting.operations)
    if image_count > MAX_IMAGES:
        require_size(image_count)
    rotations = setting.operations[:, :3, :3]
    translations = setting.operations[:, :3, 3]
    images = np.einsum("oij,sj->soi", rotations, sites.coordinates) + translations

    # A site on a special position is its own image under several operations.
    is_new = np.ones(images.shape[:2], bool)  # [sites, operations]
    for operation in range(1, len(rotations)):
        steps = images[:, :operation] - images[:, operation, None]
        distances = lengths((steps - steps.round()) @ lattice)
        is_new[:, operation] = distances.min(axis=1) > OWN_IMAGE
    site_of_atom, _ = np.nonzero(is_new)
    require_size(len(site_of_atom))
    z = sites.z[site_of_atom]
    pos = (images[is_new] % 1) @ lattice

    # A file may also list sites that are images of each other.
    tree = _periodic_tree(pos, lattice)
    first_there = np.array([min(near) for near in tree.query_ball_point(tree.data, SAME_SITE)])
    clashes = np.flatnonzero(z != z[first_there])
    if len(clashes):
        atom = clashes[0]
        earlier = sites.labels[site_of_atom[first_there[atom]]]
        later = sites.labels[site_of_atom[atom]]
        raise InputError(f"{earlier} and {later} share a site; keep one ordered structure")
    is_first = first_there == np.arange(len(z))
    return FilledCell(setting, z[is_first], pos[is_first])


def _coincide(first: FilledCell, second: FilledCell, lattice: Array) -> bool:
    if len(first.z) != len(second.z):
        return False
    points = _periodic_tree(second.pos, lattice).data
    distances, _ = _periodic_tree(first.pos, lattice).query(points)
    return distances.max() <= SAME_SITE


def _periodic_tree(pos: Array, lattice: Array) -> cKDTree:
    """As if the cell's angles were right, which is near enough to find atoms that coincide."""
    sides = lengths(lattice)
    fractions = fractional(pos, lattice) % 1 % 1  # -1e-17 % 1 is 1, which the tree would refuse
    return cKDTree(fractions * sides % sides, boxsize=sides)
