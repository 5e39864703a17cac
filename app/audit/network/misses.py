"""Why a network misses the pairs of the suite that it misses, and what would gain the most.

The oracle names a cause from the measured bound. A trial with a rebuilt network overrules it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from app.audit.card import Card, Fact, Section
from app.audit.network.suite import sorted_out
from app.audit.network.trials import Trial
from app.families.suite.catalogue import SuitePair, demands, is_allowed
from app.oracle.bound import Bound
from app.oracle.demands import Cause
from app.report.blocks import Block, Finding, Table
from app.report.wording import counted, listed
from app.subjects.network import NetworkSubject
from app.subjects.upgrades import stated_order

CAUSES = {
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
class Misses:
    """A gain is counted on the rebuilt network, and by the oracle where that cannot be built."""

    causes: dict[str, Cause]  # of each pair that it does not separate, the simplest first
    behaves_as_order: int | None  # the least whose GWL(L) allows all that it separates
    next_order: int | None  # the least higher one that allows further pairs
    gain_of_order: int
    gain_of_hop: int

    def counts(self) -> dict[str, int]:
        causes = list(self.causes.values())
        return {cause.value: causes.count(cause) for cause in Cause if cause != Cause.GROUP}


def measure(subject: NetworkSubject, earlier: Card) -> tuple[Misses | None, list[Finding]]:
    """None where there is no bound to explain a miss by."""
    measured: Bound | None = earlier["measured_bound"]
    if measured is None:
        return None, []
    trials: dict[Cause, Trial] = earlier["trials"]
    bound = _with_its_order(measured, subject, earlier)
    _, missed = sorted_out(subject, earlier)
    causes = {one.pair.name: _cause(one, bound, earlier) for one in missed}
    next_order, gain_of_order = _next_order(
        [one for one in missed if causes[one.pair.name] == Cause.ORDER], bound
    )
    if Cause.ORDER in trials:
        gain_of_order = len(trials[Cause.ORDER].gained)
    if Cause.DEPTH in trials:
        gain_of_hop = len(trials[Cause.DEPTH].gained)
    else:
        further = replace(bound, hops=bound.hops + 1)
        gain_of_hop = sum(is_allowed(one, further) and not is_allowed(one, bound) for one in missed)
    return Misses(causes, measured.message_order, next_order, gain_of_order, gain_of_hop), []


def advice(card: Card) -> Iterator[str]:
    misses: Misses = card["misses"]
    trials: dict[Cause, Trial] = card["trials"]
    if has_fixed_reach(card):
        reach = counted(card["measured_bound"].hops, "hop")
        yield f"More layers do not extend its reach of {reach}. Only a longer cutoff does."
    tried = [trial for cause, trial in trials.items() if trial.gained or cause != Cause.FADING]
    gains = [
        f"{counted(len(trial.gained), 'more pair') if trial.gained else 'no more pairs'} "
        f"with {trial.setting}"
        for trial in sorted(tried, key=lambda trial: -len(trial.gained))
    ]
    if gains:
        yield f"Rebuilt and tried, it separates {listed(gains)}."
    untried = []
    if misses.gain_of_order and Cause.ORDER not in trials:
        pairs = counted(misses.gain_of_order, "more pair")
        untried.append(f"tensor order {misses.next_order} would allow {pairs}")
    if misses.gain_of_hop and Cause.DEPTH not in trials:
        untried.append(f"one more hop would allow {counted(misses.gain_of_hop, 'more pair')}")
    if untried:
        yield f"By the oracle alone, {listed(untried)}."


def has_fixed_reach(card: Card) -> bool:
    """Whether a further layer was seen to add no hop, as in a strictly local network."""
    deeper = card["trials"].get(Cause.DEPTH)
    return (
        deeper is not None
        and deeper.hops is not None
        and (deeper.hops <= card["receptive_field"].measured)
    )


def facts(misses: Misses | None) -> list[Fact]:
    if misses is None or misses.behaves_as_order is None:
        return []
    return [("Behaves as tensor order", str(misses.behaves_as_order))]


def blocks(misses: Misses | None) -> list[Block]:
    if misses is None:
        return []
    rows = []
    for cause, text in CAUSES.items():
        names = [name for name in misses.causes if misses.causes[name] == cause]
        if names:
            rows.append([text, str(len(names)), names[0]])
    return [Table(["cause", "pairs", "the simplest"], rows, "Why it misses pairs of the suite")]


SECTION = Section("misses", Misses | None, measure, facts, blocks)


def _with_its_order(measured: Bound, subject: NetworkSubject, card: Card) -> Bound:
    """One hop hands on nothing. The order is then the stated one, or shows in deeper copies."""
    if measured.hops > 1 or measured.message_order is None:
        return measured
    sees_chains = any(depth.layers for depth in card["min_layers"].values())
    return replace(measured, message_order=stated_order(subject) or int(sees_chains))


def _cause(listed: SuitePair, bound: Bound, card: Card) -> Cause:
    name = listed.pair.name
    expected = _by_the_oracle(listed, bound, card)
    cures = [cause for cause, trial in card["trials"].items() if name in trial.gained]
    if cures and expected not in cures:
        return cures[0]
    return expected


def _by_the_oracle(listed: SuitePair, bound: Bound, card: Card) -> Cause:
    if listed.group == "SO3" and bound.group == "O3":
        return Cause.GROUP
    is_in_reach = is_allowed(listed, replace(bound, test="gwl", message_order=None))
    if is_in_reach and listed.pair.name in card["suite"][listed.axis].drowned:
        return Cause.ROTATION_ERROR
    if not bound.local:
        return Cause.ARCHITECTURE
    if not is_in_reach and has_fixed_reach(card):
        return Cause.REACH
    if not is_in_reach and listed.pair.name in card["suite"][listed.axis].drowned:
        return Cause.DEPTH  # its error hides which order it has
    return demands(listed, bound.group).cause(bound, card["body_order"])


def _next_order(missed: list[SuitePair], bound: Bound) -> tuple[int | None, int]:
    """The least higher tensor order that allows some of these pairs, and how many it allows."""
    if bound.message_order is None:
        return None, 0
    orders = []
    for one in missed:
        needs = demands(one, bound.group).needs
        least = min((need["order"] for need in needs if need["layers"] <= bound.hops), default=0)
        if least > bound.message_order:
            orders.append(least)
    next_order = min(orders, default=None)
    return next_order, sum(order == next_order for order in orders)
