"""The highest tensor order that a model's messages carry, read from its invariant output."""

from app.experiments.audit.probes import with_bonds_alone
from app.experiments.audit.section import Measured
from app.families.suite.rotors import rotor
from app.geometry.graph import Pair
from app.subjects.network import NetworkSubject
from app.subjects.separation import separations

FOLDS = range(2, 7)


def measure(subject: NetworkSubject) -> Measured[int | None]:
    """The highest fold at which it tells two bonded stars, eclipsed, from staggered ones."""
    pairs = [Pair((rotor((n, n), 2, 0), rotor((n, n), 2, 180 / n))) for n in FOLDS]
    found = separations(subject, [with_bonds_alone(pair, subject) for pair in pairs])
    if all(one.separated is None for one in found):
        return Measured(None)
    return Measured(
        max((n for n, one in zip(FOLDS, found, strict=True) if one.separated), default=0)
    )
