"""Which setting cures a find: the network is rebuilt with it, and tried on the pair."""

from dataclasses import replace
from functools import cached_property

from app.oracle.demands import Cause
from app.search.certificate import Confusion
from app.subjects.network import NetworkSubject
from app.subjects.separation import separation
from app.subjects.upgrades import Upgrade, raised

# The limit and the step, in the order of trying. Symmetry often rules out every other order.
STEPS = ((Cause.ORDER, 1), (Cause.ORDER, 2), (Cause.BODY_ORDER, 1), (Cause.DEPTH, 1))


class Remedies:
    """The upgrades of one network, which are built once and tried on each of its finds."""

    def __init__(self, subject: NetworkSubject) -> None:
        self.subject = subject

    def tried_on(self, confusion: Confusion) -> Confusion:
        """The find with the first setting that separates it, and the cause that this shows."""
        if not confusion.is_certified or confusion.cause == Cause.ROTATION_ERROR:
            return confusion
        for upgrade in self._upgrades:
            if separation(upgrade.subject, confusion.pair).separated:
                return replace(confusion, cause=upgrade.cause, remedy=upgrade.setting)
        return confusion

    @cached_property
    def _upgrades(self) -> list[Upgrade]:
        if self.subject.trained:  # any fresh weights might separate the pair
            return []
        upgrades = [raised(self.subject, cause, step) for cause, step in STEPS]
        return [upgrade for upgrade in upgrades if upgrade and not upgrade.breaks_rotation]
