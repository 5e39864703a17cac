"""How one structure turns into a nearly equal one: each atom's step, and the strain."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from app.geometry.graph import Array, Graph
from app.oracle.matching.alignment import alignments
from app.oracle.matching.cell import CrystalCell
from app.oracle.matching.cloud import clouds
from app.oracle.matching.crystal import closest_placement


@dataclass(frozen=True)
class Displacement:
    """Row i is a step of an atom of the first structure, which ends on atom `mapping[i]`.

    The rows run through the atoms again and again, where the cells only fit in a common multiple.
    """

    mapping: Array
    steps: Array  # in Å, along the second structure's axes
    deformation: Array  # `vector @ deformation` carries a vector of the first into the second
    distance: float

    def strains(self) -> tuple[Array, Array]:
        """The logarithmic strain, along the first structure's axes and along the second's."""
        left, stretches, right = np.linalg.svd(self.deformation)
        return left * np.log(stretches) @ left.T, right.T * np.log(stretches) @ right


def smallest_move(a: Graph, b: Graph, group: str, limit: float) -> Displacement | None:
    """None beyond `limit`. `a` has at least as many atoms as `b`."""
    if a.periodic and b.periodic:
        one, other = CrystalCell(a), CrystalCell(b)
        if found := closest_placement(one, other, group, limit, enough=1e-7):
            deformation = one.dual @ found.matrix @ other.basis
            return Displacement(found.mapping, found.steps, deformation, found.distance)
    first, second = clouds(a, b)
    fit = min(alignments(first, second, group, limit), key=attrgetter("error"), default=None)
    if fit is None:
        return None
    steps = b.pos[fit.mapping] - a.pos @ fit.rotation.T - fit.translation
    return Displacement(fit.mapping, steps, fit.rotation.T, fit.error)
