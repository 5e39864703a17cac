"""Real molecules and crystals in two forms, which only tensors tell apart on the graph of bonds.

They are built from textbook bond lengths, in Å, along the z axis.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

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


def ethane(turn: float) -> Graph:
    return twisted([1.53], tripod(3, 1.09, 111), [H] * 3, turn)


def butyne(turn: float) -> Graph:
    return twisted([1.46, 1.21, 1.46], tripod(3, 1.09, 111), [H] * 3, turn)


def allene(turn: float) -> Graph:
    return twisted([1.31, 1.31], tripod(2, 1.08, 121), [H] * 2, turn)


def re2cl8(turn: float) -> Graph:
    chlorines = [atomic_numbers["Cl"]] * 4
    return twisted([2.24], tripod(4, 2.32, 104), chlorines, turn, atomic_numbers["Re"])


def biphenyl(turn: float) -> Graph:
    return twisted([1.49], phenyl(), [C] * 5 + [H] * 5, turn)


def butane(torsion: float) -> Graph:
    """Every carbon is tetrahedral, and both methyl groups are staggered."""
    *backbone, _ = pos = bent_chain([180, torsion, 180], 1.53, TETRAHEDRAL).pos
    graph = carbons(backbone[1:])
    for atom in range(4):
        before, after = (pos[atom + side] - pos[atom + 1] for side in (0, 2))
        bonds = [rotation_about(before, turn) @ after for turn in (120, 240)]
        bonds += {0: [before], 3: [after]}.get(atom, [])
        graph = attached(graph, atom, np.array(bonds) * 1.09 / 1.53)
    return graph


def carbon_crystal(is_hexagonal: float) -> Graph:
    return stacked("lr" if is_hexagonal else "ll", 1.545)


def srtio3(upper_tilt: float) -> Graph:
    """Two layers of octahedra, turned about z by 8° and by `upper_tilt`, in a √2 × √2 × 2 cell."""
    sites = []
    for (layer, tilt), x in product(enumerate((8, upper_tilt)), (0, 1)):
        titanium, shift = np.array([x, 0, layer]), (-1) ** x * np.tan(np.radians(tilt)) / 2
        arms = (0, 0, 0), (0.5, 0.5, 0.5), (0, 0, 0.5), (0.5, shift, 0), (-shift, 0.5, 0)
        sites.append(titanium + np.array(arms))
    z = [atomic_numbers[symbol] for symbol in ("Ti", "Sr", "O", "O", "O")] * len(sites)
    lattice = np.array([(1, 1, 0), (-1, 1, 0), (0, 0, 2)])
    return Graph.from_arrays(z, 3.905 * np.vstack(sites), lattice=3.905 * lattice)


@dataclass(frozen=True)
class Forms:
    build: Callable[[float], Graph]
    values: tuple[float, float]  # of its argument
    cutoff: float  # Å; it keeps the bonds alone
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
    """Both forms of a structure, on the graph of its bonds or at another `cutoff`.

    >>> [graph.edge_index.shape[1] // 2 for graph in real_pair("ethane").graphs]
    [7, 7]
    """
    require_choice("data.name", name, STRUCTURES)
    forms = STRUCTURES[name]
    if cutoff is not None:
        require_positive("data.cutoff", cutoff)
    first, second = (connect(forms.build(value), cutoff or forms.cutoff) for value in forms.values)
    return Pair((first, second), name, forms.about)
