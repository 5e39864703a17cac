"""Real molecules and crystals in two forms, which only tensors tell apart on the graph of bonds.

They are built from textbook bond lengths, in Å, along the z axis. Angles are in degrees.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from ase.data import atomic_numbers

from app.errors import require_choice, require_positive
from app.families.suite.construction import C, H, attached, bent_chain, carbons
from app.families.suite.periodic import stacked
from app.families.suite.rotors import phenyl, tripod, twisted
from app.geometry.graph import Graph, Pair
from app.geometry.motion import rotation_about
from app.geometry.neighbours import connect

TETRAHEDRAL = float(np.degrees(np.arccos(-1 / 3)))


def ethane(dihedral: float) -> Graph:
    """H₃C–CH₃, which is eclipsed at an H-C-C-H `dihedral` of 0 and staggered at 60."""
    methyl = tripod(3, 1.09, 111)
    return twisted([1.53], methyl, [H] * 3, dihedral)


def butyne(dihedral: float) -> Graph:
    """H₃C–C≡C–CH₃, with this `dihedral` between its methyl groups."""
    methyl = tripod(3, 1.09, 111)
    return twisted([1.46, 1.21, 1.46], methyl, [H] * 3, dihedral)


def allene(dihedral: float) -> Graph:
    """H₂C=C=CH₂, which is flat at a `dihedral` of 0. The real molecule has 90."""
    methylene = tripod(2, 1.08, 121)
    return twisted([1.31, 1.31], methylene, [H] * 2, dihedral)


def re2cl8(dihedral: float) -> Graph:
    """[Cl₄Re–ReCl₄]²⁻, which is eclipsed at a `dihedral` of 0 and staggered at 45."""
    chlorines = [atomic_numbers["Cl"]] * 4
    return twisted([2.24], tripod(4, 2.32, 104), chlorines, dihedral, atomic_numbers["Re"])


def biphenyl(dihedral: float) -> Graph:
    """C₆H₅–C₆H₅, with this `dihedral` between its rings."""
    return twisted([1.49], phenyl(), [C] * 5 + [H] * 5, dihedral)


def butane(dihedral: float) -> Graph:
    """C₄H₁₀ with this C-C-C-C `dihedral`, tetrahedral carbons and staggered methyl groups."""
    # A chain of six, whose two ends show where a hydrogen continues the zigzag.
    pos = bent_chain([180, dihedral, 180], 1.53, TETRAHEDRAL).pos
    graph = carbons(list(pos[1:-1]))
    for carbon in range(4):
        to_previous = pos[carbon] - pos[carbon + 1]
        to_next = pos[carbon + 2] - pos[carbon + 1]
        to_hydrogens = [rotation_about(to_previous, angle) @ to_next for angle in (120, 240)]
        if carbon == 0:
            to_hydrogens.append(to_previous)
        if carbon == 3:
            to_hydrogens.append(to_next)
        graph = attached(graph, carbon, np.array(to_hydrogens) * 1.09 / 1.53)
    return graph


def carbon_crystal(is_hexagonal: float) -> Graph:
    """Diamond, or its hexagonal form lonsdaleite, in a cell of two layers."""
    if is_hexagonal:
        return stacked("lr", 1.545)
    return stacked("ll", 1.545)


def srtio3(upper_tilt: float) -> Graph:
    """Two layers of octahedra, rotated about z by 8° and `upper_tilt`, in a √2 × √2 × 2 cell."""
    cubic_side = 3.905
    sites = []
    for layer, tilt in enumerate((8, upper_tilt)):
        for x in (0, 1):
            # Octahedra that share a corner rotate in opposite senses.
            shift = (-1) ** x * np.tan(np.radians(tilt)) / 2
            titanium = np.array([x, 0, layer])
            oxygens = [(0, 0, 0.5), (0.5, shift, 0), (-shift, 0.5, 0)]
            sites.append(titanium + np.array([(0, 0, 0), (0.5, 0.5, 0.5), *oxygens]))
    formula_unit = [atomic_numbers[symbol] for symbol in ("Ti", "Sr", "O", "O", "O")]
    pos = cubic_side * np.vstack(sites)
    lattice = cubic_side * np.array([(1, 1, 0), (-1, 1, 0), (0, 0, 2)])
    return Graph.from_arrays(formula_unit * len(sites), pos, lattice=lattice)


@dataclass(frozen=True)
class Forms:
    """The two forms of a structure.

    Attributes:
        build: Gives the structure for one value, such as a dihedral.
        values: That of each form.
        cutoff: In Å. It keeps the bonds alone.
        about: A sentence that names the forms.
    """

    build: Callable[[float], Graph]
    values: tuple[float, float]
    cutoff: float
    about: str


STRUCTURES = {
    "butane": Forms(butane, (180, 60), 1.7, "Butane, anti and gauche."),
    "allene": Forms(allene, (0, 90), 1.5, "Allene, flat and twisted."),
    "biphenyl": Forms(biphenyl, (0, 90), 1.6, "Biphenyl, flat and perpendicular."),
    "ethane": Forms(ethane, (0, 60), 1.7, "Ethane, eclipsed and staggered."),
    "butyne": Forms(butyne, (0, 60), 1.7, "2-butyne, eclipsed and staggered."),
    "diamond": Forms(carbon_crystal, (False, True), 1.8, "Diamond and lonsdaleite."),
    "re2cl8": Forms(re2cl8, (0, 45), 2.5, "[Re2Cl8]2-, eclipsed and staggered."),
    "srtio3": Forms(srtio3, (8, -8), 2.2, "SrTiO3, tilted in phase and in antiphase."),
}


def real_pair(name: str, cutoff: float | None = None) -> Pair:
    """Build both forms of a structure.

    Args:
        name: A key of `STRUCTURES`.
        cutoff: In Å. The default gives the graph of the bonds.

    >>> [graph.edge_index.shape[1] // 2 for graph in real_pair("ethane").graphs]
    [7, 7]
    """
    require_choice("data.name", name, STRUCTURES)
    forms = STRUCTURES[name]
    if cutoff is None:
        cutoff = forms.cutoff
    require_positive("data.cutoff", cutoff)
    first = connect(forms.build(forms.values[0]), cutoff)
    second = connect(forms.build(forms.values[1]), cutoff)
    return Pair((first, second), name, forms.about)
