"""The highest fold of a rotor whose dihedral angle a potential feels from beyond its cutoff."""

from app.audit.card import Card, Fact
from app.audit.potential import dimers
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.paths import ARM_HEIGHT, CHAIN_SIZES, FOLDS, ROTOR_BOND, rotor_name
from app.audit.potential.section import NOT_MEASURED, PotentialSection
from app.report.blocks import Finding
from app.report.wording import rotor_phrase


def measure(setup: AuditSetup, earlier: Card) -> tuple[int | None, list[Finding]]:
    """0 if it sees none, and None if a rotor above the highest that it sees has no answer."""
    size = _shortest_chain_beyond(earlier["reach"].cutoff, setup.species.stretch)
    for fold in reversed(FOLDS):
        rotor = earlier["pairs"].get(rotor_name(fold, size))
        if rotor is None:
            return None, []
        if rotor.separated:
            return fold, []
    return 0, []


def facts(order: int | None) -> list[Fact]:
    return [("Sees the dihedral of rotors", rotor_phrase(order, NOT_MEASURED))]


SECTION = PotentialSection("tensor_order", int | None, measure, facts, needs=("pairs", "reach"))


def _shortest_chain_beyond(cutoff: float | None, stretch: float) -> int:
    """The size of the first chain on which no edge joins the arms of the two ends."""
    if cutoff is None:
        return CHAIN_SIZES[-1]
    for size in CHAIN_SIZES:
        span = stretch * ((size - 1) * ROTOR_BOND + 2 * ARM_HEIGHT)
        if span > cutoff - dimers.SPACING:  # the cutoff is known to that much
            return size
    return CHAIN_SIZES[-1]
