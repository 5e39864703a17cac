"""The highest tensor order that a model's messages carry, read from its invariant output."""

from app.audit.card import Card, Fact, Section
from app.families.suite.rotors import rotor
from app.geometry.graph import Pair
from app.report.blocks import Finding
from app.report.wording import rotor_phrase
from app.subjects.network import NetworkSubject
from app.subjects.probes import with_bonds_alone
from app.subjects.separation import separations

FOLDS = range(2, 7)  # it takes messages of order n to see the dihedral of an n-fold rotor


def measure(subject: NetworkSubject, earlier: Card) -> tuple[int | None, list[Finding]]:
    """Find the highest fold at which it tells an eclipsed rotor from a staggered one.

    Ethane is the rotor of fold 3. The value is 0 if it sees no dihedral, and None if its outputs
    are unreliable at every fold.
    """
    pairs = []
    for fold in FOLDS:
        eclipsed = rotor((fold, fold), 2, 0)
        staggered = rotor((fold, fold), 2, 180 / fold)
        pairs.append(with_bonds_alone(Pair((eclipsed, staggered)), subject))
    results = separations(subject, pairs)
    if all(result.separated is None for result in results):
        return None, []
    seen = [fold for fold, result in zip(FOLDS, results, strict=True) if result.separated]
    return max(seen, default=0), []


def facts(order: int | None) -> list[Fact]:
    return [("Sees the dihedral of rotors", rotor_phrase(order, "unreliable"))]


SECTION = Section("tensor_order", int | None, measure, facts)
