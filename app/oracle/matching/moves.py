"""How one structure deforms into a nearly equal one: each atom's step, and the strain."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from app.geometry.graph import Array, Graph
from app.oracle.matching.alignment import alignments
from app.oracle.matching.cell import CrystalCell
from app.oracle.matching.cloud import clouds
from app.oracle.matching.crystal import closest_placement

EXACT_MATCH = 1e-7  # Å; no placement can improve on this by anything that matters


@dataclass(frozen=True)
class Displacement:
    """What carries a first structure into a second, once they are superimposed.

    The rows run through the atoms again and again, where the cells only fit in a common multiple.

    Attributes:
        mapping: `[atoms]`, the atom of the second structure on which each of the first ends.
        steps: `[atoms, 3]`, each atom's step in Å, along the second structure's axes.
        deformation: `[3, 3]`. `vector @ deformation` carries a vector of the first into the second.
        distance: The distance of the two structures, in Å.
    """

    mapping: Array
    steps: Array
    deformation: Array
    distance: float

    def strains(self) -> tuple[Array, Array]:
        """The logarithmic strain `[3, 3]`, along the first structure's axes and the second's."""
        left, stretches, right = np.linalg.svd(self.deformation)
        in_first = left * np.log(stretches) @ left.T
        in_second = right.T * np.log(stretches) @ right
        return in_first, in_second


def smallest_move(a: Graph, b: Graph, group: str, limit: float) -> Displacement | None:
    """Find the smallest displacement from `a` to `b`, or None if it exceeds `limit`.

    Args:
        a: A molecule or crystal, with at least as many atoms as `b`.
        b: Another.
        group: `"O3"` to allow reflections, or `"SO3"`.
        limit: In Å.
    """
    if a.periodic and b.periodic:
        cell_a = CrystalCell(a)
        cell_b = CrystalCell(b)
        placement = closest_placement(cell_a, cell_b, group, limit, enough=EXACT_MATCH)
        if placement is not None:
            deformation = cell_a.dual @ placement.matrix @ cell_b.basis
            return Displacement(placement.mapping, placement.steps, deformation, placement.distance)
    cloud_a, cloud_b = clouds(a, b)
    fit = min(alignments(cloud_a, cloud_b, group, limit), key=attrgetter("error"), default=None)
    if fit is None:
        return None
    steps = b.pos[fit.mapping] - a.pos @ fit.rotation.T - fit.translation
    return Displacement(fit.mapping, steps, fit.rotation.T, fit.error)
