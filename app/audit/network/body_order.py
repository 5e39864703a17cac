"""The body order of one layer: 2 sees distances, 3 angles, 4 triples, and 5 stands for more."""

import numpy as np

from app.audit.card import Card, Fact, Section
from app.families.shapes import circle, star
from app.geometry.graph import Array, Pair
from app.report.blocks import Finding
from app.subjects.network import NetworkSubject
from app.subjects.probes import with_bonds_alone
from app.subjects.separation import is_drowned, separation

ARM = 1.7  # Å


def measure(subject: NetworkSubject, earlier: Card) -> tuple[int | None, list[Finding]]:
    """The order that the first pair which it cannot separate was made to defeat."""
    if not subject.bound.local or (not subject.can_be_rebuilt and subject.model.num_layers > 1):
        return None, []
    one_layer, pairs = subject.with_layers(1) if subject.can_be_rebuilt else subject, ladder()
    for order, pair in enumerate(pairs, start=1):
        result = separation(one_layer, with_bonds_alone(pair, subject))
        if result.separated is None or is_drowned(subject, result):
            return None, []
        if not result.separated:
            return order, []
    return len(pairs) + 1, []


def ladder() -> list[Pair]:
    """Stars that differ in their last arm, and defeat WL, IGWL(2), IGWL(3) and IGWL(4).

    Their arms are 65° or more apart, so that a cutoff can keep the tips from seeing each other.
    """
    scalene = np.array([0, 90, 205])
    triangles = [_arms(scalene, 25), _arms(scalene + 45, -25)]
    rungs = [
        ([], [0.7 * _arms([0], 0), _arms([0], 0)]),
        ([_arms([0], 0)], [_arms([100], 0), _arms([180], 0)]),
        ([_arms([0], -30), _arms([35, 215], 45)], [_arms([90], -20), _arms([-90], -20)]),
        (triangles, [_arms([0], 90), _arms([0], -90)]),
    ]
    return [
        Pair((star(np.vstack([*shared, one])), star(np.vstack([*shared, other]))))
        for shared, (one, other) in rungs
    ]


def _arms(azimuths: Array | list[int], elevation: float) -> Array:
    angle = np.radians(elevation)
    return ARM * circle(azimuths, np.cos(angle), np.sin(angle))


def facts(order: int | None) -> list[Fact]:
    return [("Body order, 1 layer", {None: "unknown", 5: "5 or more"}.get(order, str(order)))]


SECTION = Section("body_order", int | None, measure, facts)
