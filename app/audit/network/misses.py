"""Why a network misses the pairs of the suite that it misses, and what would gain the most."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from app.audit.card import Card, Fact, Section
from app.families.suite.catalogue import SuitePair, demands, suite
from app.oracle.bound import Bound
from app.oracle.demands import Cause
from app.oracle.hierarchy import order_key
from app.report.blocks import Block, Finding, Kind, Table
from app.report.wording import counted
from app.subjects.network import NetworkSubject

CAUSES = {
    Cause.DEPTH: "too few layers",
    Cause.ORDER: "too low a tensor order",
    Cause.BODY_ORDER: "too low a body order",
    Cause.ARCHITECTURE: "none of these: the architecture",
    Cause.GROUP: "mirror images, which O(3) makes one",
}


@dataclass(frozen=True)
class Misses:
    causes: dict[str, Cause]  # of each pair that it does not separate, the simplest first
    behaves_as_order: int | None  # the least whose GWL(L) allows all that it separates
    next_order: int | None  # the least higher one that allows further pairs
    gain_of_order: int
    gain_of_hop: int

    def counts(self) -> dict[str, int]:
        causes = list(self.causes.values())
        return {cause.value: causes.count(cause) for cause in Cause if cause != Cause.GROUP}


def measure(subject: NetworkSubject, earlier: Card) -> tuple[Misses | None, list[Finding]]:
    """None where a violation leaves no bound to explain a miss by."""
    if earlier.texts(Kind.VIOLATION):
        return None, []
    bound, (seen, missed) = subject.bound, _sorted_out(earlier)
    order = behaves_as_order(seen, bound) if bound.test == "gwl" else None
    if bound.key == "gwl":
        bound = replace(bound, message_order=order)
    asked = {one.pair.name: demands(one, bound) for one in missed}
    causes = {name: one.cause(bound, earlier["body_order"]) for name, one in asked.items()}
    beyond = [one for one in asked.values() if not one.allows(bound)]
    deep = bound.test if bound.message_order is None else order_key(bound.message_order)
    higher = [
        least
        for one in beyond
        if bound.message_order is not None and not one.separates(deep, bound.hops)
        for least in [need["order"] for need in one.needs if need["layers"] <= bound.hops][:1]
    ]
    next_order = min(higher, default=None)
    of_hop = sum(one.separates(deep, bound.hops + 1) for one in beyond)
    return Misses(causes, order, next_order, sum(one == next_order for one in higher), of_hop), []


def behaves_as_order(seen: list[SuitePair], bound: Bound) -> int:
    by_pair = (demands(one, bound).needs for one in seen)
    orders = ([one["order"] for one in needs if one["layers"] <= bound.hops] for needs in by_pair)
    return max((min(enough, default=0) for enough in orders), default=0)


def advice(misses: Misses, bound: Bound, layers: int) -> Iterator[str]:
    if bound.key == "gwl":
        order = misses.behaves_as_order
        yield f"It declares no tensor order, and behaves as if it had order {order}."
    step = "layer" if bound.hops == layers else "hop"
    gains = [(f"order {misses.next_order}", misses.gain_of_order)]
    gains = [one for one in [*gains, (f"one more {step}", misses.gain_of_hop)] if one[1]]
    if gains:
        (change, pairs), *others = gains
        more = "".join(f", and {other} {count}" for other, count in others)
        yield f"By the oracle, {change} would gain {counted(pairs, 'pair')}{more}."


def facts(misses: Misses | None) -> list[Fact]:
    if misses is None or misses.behaves_as_order is None:
        return []
    return [("Behaves as order", str(misses.behaves_as_order))]


def blocks(misses: Misses | None) -> list[Block]:
    rows = []
    for cause, text in CAUSES.items():
        if misses and (names := [name for name, own in misses.causes.items() if own == cause]):
            rows.append([text, str(len(names)), names[0]])
    return [Table(["cause", "pairs", "the simplest"], rows, "Why it misses pairs of the suite")]


SECTION = Section("misses", Misses | None, measure, facts, blocks)


def _sorted_out(card: Card) -> tuple[list[SuitePair], list[SuitePair]]:
    """The pairs that it separates, and those that it reliably does not."""
    bound: Bound = card["bound"]
    seen: list[SuitePair] = []
    missed: list[SuitePair] = []
    for one in sorted(
        suite(), key=lambda one: (one.pair.graphs[0].periodic, len(one.pair.graphs[0]))
    ):
        score, name = card["suite"][one.axis], one.pair.name
        if not score.skipped and name not in score.unreliable:
            is_seen = name not in score.missed and demands(one, bound).allows(bound)
            (seen if is_seen else missed).append(one)
    return seen, missed
