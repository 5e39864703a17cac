"""The most arms that a star can have for a model's tensor features to see it turn."""

from app.experiments.audit.section import Measured
from app.families.orientations import rotsym
from app.subjects.network import NetworkSubject
from app.subjects.separation import separation

MAX_FOLD = 12


def measure(subject: NetworkSubject) -> Measured[int | None]:
    """None without an equivariant readout, and 0 if it sees no star turn."""
    if not subject.has_equivariant_readout:
        return Measured(None)
    for fold in range(MAX_FOLD, 1, -1):
        if separation(subject.with_equivariant_readout, rotsym(fold)).separated:
            return Measured(fold)
    return Measured(0)
