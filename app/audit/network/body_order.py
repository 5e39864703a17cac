"""The body order of one layer: 2 sees distances, 3 angles, 4 triples, and 5 stands for more."""

import numpy as np

from app.audit.card import Card, Fact, Section
from app.families.shapes import circle, star
from app.geometry.graph import Array, Pair
from app.report.blocks import Finding
from app.subjects.network import NetworkSubject
from app.subjects.probes import with_bonds_alone
from app.subjects.separation import is_drowned, separation

BOND_LENGTH = 1.7  # Å, from the central atom to a neighbour
HIGHEST_BODY_ORDER = 5  # that of a layer which separates every pair of the ladder


def measure(subject: NetworkSubject, earlier: Card) -> tuple[int | None, list[Finding]]:
    """Climb the ladder of pairs with one layer. The first pair that it misses gives its order.

    The value is None if no single layer can be had, or if its outputs are unreliable.
    """
    if not subject.bound.local:
        return None, []
    if subject.can_be_rebuilt:
        single_layer = subject.with_layers(1)
    elif subject.model.num_layers > 1:
        return None, []
    else:
        single_layer = subject

    for order, pair in enumerate(ladder(), start=1):
        result = separation(single_layer, with_bonds_alone(pair, subject))
        if result.separated is None or is_drowned(subject, result):
            return None, []
        if not result.separated:
            return order, []
    return HIGHEST_BODY_ORDER, []


def ladder() -> list[Pair]:
    """Four pairs of first neighbour shells, which defeat WL, IGWL(2), IGWL(3) and IGWL(4).

    The shells of a pair differ in their last neighbour. All bonds are 65° or more apart, so that a
    cutoff can keep the neighbours from seeing each other.
    """
    in_length = _shells([], 0.7 * _neighbours([0], 0), _neighbours([0], 0))

    in_angle = _shells([_neighbours([0], 0)], _neighbours([100], 0), _neighbours([180], 0))

    three_neighbours = [_neighbours([0], -30), _neighbours([35, 215], 45)]
    in_triples = _shells(three_neighbours, _neighbours([90], -20), _neighbours([-90], -20))

    scalene = np.array([0, 90, 205])
    triangles = [_neighbours(scalene, 25), _neighbours(scalene + 45, -25)]
    beyond_triples = _shells(triangles, _neighbours([0], 90), _neighbours([0], -90))

    return [in_length, in_angle, in_triples, beyond_triples]


def _shells(shared: list[Array], last_of_first: Array, last_of_second: Array) -> Pair:
    first = star(np.vstack([*shared, last_of_first]))
    second = star(np.vstack([*shared, last_of_second]))
    return Pair((first, second))


def _neighbours(azimuths: Array | list[int], elevation: float) -> Array:
    """Positions `[len(azimuths), 3]` in Å, from angles in degrees."""
    angle = np.radians(elevation)
    return BOND_LENGTH * circle(azimuths, np.cos(angle), np.sin(angle))


def facts(order: int | None) -> list[Fact]:
    if order is None:
        text = "unknown"
    elif order == HIGHEST_BODY_ORDER:
        text = f"{order} or more"
    else:
        text = str(order)
    return [("Body order, 1 layer", text)]


SECTION = Section("body_order", int | None, measure, facts)
