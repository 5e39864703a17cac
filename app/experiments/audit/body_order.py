"""The body order of one layer: 2 sees distances, 3 angles, 4 triples, and 5 stands for more."""

from app.experiments.audit.section import Measured
from app.families.counterexamples import counterexample
from app.families.shapes import chain
from app.geometry.graph import Pair
from app.subjects.network import NetworkSubject
from app.subjects.separation import separation


def measure(subject: NetworkSubject) -> Measured[int | None]:
    """The order that the first pair which it cannot separate was made to defeat."""
    one_layer = subject.with_layers(1)
    stretched = Pair((chain([(0, 0, 0), (1, 0, 0)]), chain([(0, 0, 0), (1.5, 0, 0)])))
    ladder = [stretched, *map(counterexample, ("two_body", "three_body", "four_body"))]
    for order, pair in enumerate(ladder, start=1):
        if not (separated := separation(one_layer, pair).separated):
            return Measured(None if separated is None else order)
    return Measured(len(ladder) + 1)
