"""The most arms that a star can have for a model's tensor features to see it turn."""

from app.audit.card import Card, Fact, Section
from app.families.orientations import rotsym
from app.report.blocks import Finding
from app.subjects.network import NetworkSubject
from app.subjects.separation import separation

MAX_FOLD = 12


def measure(subject: NetworkSubject, earlier: Card) -> tuple[int | None, list[Finding]]:
    """None without an equivariant readout, and 0 if it sees no star turn."""
    if not subject.has_equivariant_readout:
        return None, []
    for fold in range(MAX_FOLD, 1, -1):
        if separation(subject.with_equivariant_readout, rotsym(fold)).separated:
            return fold, []
    return 0, []


def facts(fold: int | None) -> list[Fact]:
    return [("Highest fold", {None: "no equivariant readout", 0: "none"}.get(fold, str(fold)))]


SECTION = Section("highest_fold", int | None, measure, facts)
