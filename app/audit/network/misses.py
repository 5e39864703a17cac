"""The pairs of the suite that a network misses, by cause, and what would gain the most.

`causes.py` says how one miss gets its cause.
"""

from dataclasses import dataclass, replace

from app.audit.card import Card, Fact, Section
from app.audit.network.causes import bound_for_causes, cause_of_miss
from app.audit.network.suite import separated_and_missed
from app.audit.network.trials import UpgradeTrial
from app.families.suite.catalogue import SuitePair, demands, is_allowed
from app.oracle.bound import Bound
from app.oracle.demands import Cause
from app.report.blocks import Block, Finding, Table
from app.subjects.network import NetworkSubject

CAUSE_TEXTS = {
    Cause.DEPTH: "too few layers",
    Cause.REACH: "out of its reach, which layers do not extend",
    Cause.ORDER: "too low a tensor order",
    Cause.BODY_ORDER: "too low a body order",
    Cause.FADING: "a signal that fades under its first weights",
    Cause.ROTATION_ERROR: "lost in its error of rotation",
    Cause.ARCHITECTURE: "none of these: the architecture",
    Cause.GROUP: "mirror images, which O(3) makes one",
}


@dataclass(frozen=True)
class SuiteMisses:
    """Why a network misses pairs of the suite.

    A gain is counted on the rebuilt network, and by the oracle where that cannot be built.

    Attributes:
        causes: The cause of each pair that it does not separate, the simplest pair first.
        behaves_as_order: The least L for which GWL(L) allows all that it separates.
        next_order: The least higher tensor order that allows further pairs.
        gain_of_order: How many pairs a higher tensor order gains.
        gain_of_hop: How many pairs one more layer gains.
    """

    causes: dict[str, Cause]
    behaves_as_order: int | None
    next_order: int | None
    gain_of_order: int
    gain_of_hop: int

    def counts(self) -> dict[str, int]:
        """The number of misses of each cause. Mirror images under O(3) count as no miss."""
        causes = list(self.causes.values())
        return {cause.value: causes.count(cause) for cause in Cause if cause != Cause.GROUP}


def measure(subject: NetworkSubject, earlier: Card) -> tuple[SuiteMisses | None, list[Finding]]:
    """Give each miss its cause. The value is None where there is no bound to explain a miss by."""
    measured: Bound | None = earlier["measured_bound"]
    if measured is None:
        return None, []
    bound = bound_for_causes(subject, earlier)
    _, missed = separated_and_missed(subject, earlier)
    causes = {entry.pair.name: cause_of_miss(entry, bound, earlier) for entry in missed}

    trials: dict[Cause, UpgradeTrial] = earlier["trials"]
    missed_by_order = [entry for entry in missed if causes[entry.pair.name] == Cause.ORDER]
    next_order, gain_of_order = _next_order(missed_by_order, bound)
    if Cause.ORDER in trials:
        gain_of_order = len(trials[Cause.ORDER].gained)

    if Cause.DEPTH in trials:
        gain_of_hop = len(trials[Cause.DEPTH].gained)
    else:
        gain_of_hop = _allowed_by_one_more_hop(missed, bound)
    return SuiteMisses(causes, measured.message_order, next_order, gain_of_order, gain_of_hop), []


def facts(misses: SuiteMisses | None) -> list[Fact]:
    if misses is None or misses.behaves_as_order is None:
        return []
    return [("Behaves as tensor order", str(misses.behaves_as_order))]


def blocks(misses: SuiteMisses | None) -> list[Block]:
    if misses is None:
        return []
    rows = []
    for cause, text in CAUSE_TEXTS.items():
        names = [name for name in misses.causes if misses.causes[name] == cause]
        if names:
            rows.append([text, str(len(names)), names[0]])
    return [Table(["cause", "pairs", "the simplest"], rows, "Why it misses pairs of the suite")]


SECTION = Section("misses", SuiteMisses | None, measure, facts, blocks)


def _next_order(missed: list[SuitePair], bound: Bound) -> tuple[int | None, int]:
    """The least higher tensor order that allows some of these pairs, and how many it allows."""
    if bound.message_order is None:
        return None, 0
    higher_orders = []
    for entry in missed:
        needs = demands(entry, bound.group).needs
        sufficient = [need["order"] for need in needs if need["layers"] <= bound.hops]
        if sufficient and min(sufficient) > bound.message_order:
            higher_orders.append(min(sufficient))
    if not higher_orders:
        return None, 0
    next_order = min(higher_orders)
    return next_order, higher_orders.count(next_order)


def _allowed_by_one_more_hop(missed: list[SuitePair], bound: Bound) -> int:
    deeper = replace(bound, hops=bound.hops + 1)
    count = 0
    for entry in missed:
        if is_allowed(entry, deeper) and not is_allowed(entry, bound):
            count += 1
    return count
