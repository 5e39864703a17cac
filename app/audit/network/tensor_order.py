"""The highest tensor order that a model's messages carry, read from its invariant output."""

from app.audit.card import Card, Fact, Section
from app.families.suite.rotors import rotor
from app.geometry.graph import Pair
from app.report.blocks import Finding
from app.report.wording import rotor_phrase
from app.subjects.network import NetworkSubject
from app.subjects.probes import with_bonds_alone
from app.subjects.separation import separations

FOLDS = range(2, 7)


def measure(subject: NetworkSubject, earlier: Card) -> tuple[int | None, list[Finding]]:
    """The highest fold at which it tells two bonded stars, eclipsed, from staggered ones."""
    pairs = [Pair((rotor((n, n), 2, 0), rotor((n, n), 2, 180 / n))) for n in FOLDS]
    found = separations(subject, [with_bonds_alone(pair, subject) for pair in pairs])
    seen = [n for n, one in zip(FOLDS, found, strict=True) if one.separated]
    return None if all(one.separated is None for one in found) else max(seen, default=0), []


def facts(order: int | None) -> list[Fact]:
    return [("Sees rotors turn", rotor_phrase(order, "unreliable"))]


SECTION = Section("tensor_order", int | None, measure, facts)
