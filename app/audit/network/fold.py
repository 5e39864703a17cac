"""The highest n for which a network's tensor features show that an n-fold shell was rotated."""

from app.audit.card import Card, Fact, Section
from app.families.orientations import rotsym
from app.report.blocks import Finding
from app.subjects.network import NetworkSubject
from app.subjects.separation import separation

MAX_FOLD = 12  # it takes tensors of order n to see an n-fold shell rotate


def measure(subject: NetworkSubject, earlier: Card) -> tuple[int | None, list[Finding]]:
    """Try the folds from the highest down.

    The value is None without an equivariant readout, and 0 if it sees no shell rotate.
    """
    if not subject.has_equivariant_readout:
        return None, []
    for fold in range(MAX_FOLD, 1, -1):
        if separation(subject.with_equivariant_readout, rotsym(fold)).separated:
            return fold, []
    return 0, []


def facts(fold: int | None) -> list[Fact]:
    if fold is None:
        text = "no equivariant readout"
    elif fold == 0:
        text = "none"
    else:
        text = str(fold)
    return [("Highest fold", text)]


SECTION = Section("highest_fold", int | None, measure, facts)
