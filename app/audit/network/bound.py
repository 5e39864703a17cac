"""Whether a network keeps to its declared bound, and if not, to which bound it does keep."""

from dataclasses import replace

from app.audit.card import Card, Section
from app.families.suite.catalogue import suite_pair
from app.oracle.bound import Bound, Ruling, ruling
from app.oracle.hierarchy import TESTS, weaker_than
from app.report.blocks import Finding, Kind, notes
from app.report.structures import difference
from app.report.wording import bound_phrase, listed, some_of
from app.subjects.network import NetworkSubject
from app.subjects.reach import MOST_HOPS


def measure(subject: NetworkSubject, earlier: Card) -> tuple[Bound | None, list[Finding]]:
    """None where a broken symmetry or stray edges leave no bound to speak of."""
    bound, broken = (
        subject.bound,
        {one.key for one in earlier.findings if one.kind == Kind.VIOLATION},
    )
    if broken - {"receptive_field", "edges"}:  # which explains whatever else it separates
        return None, []
    beaten = {name: one.pair for name, one in earlier["pairs"].items() if one.beats_the_bound}
    beaten |= {name: suite_pair(name) for one in earlier["suite"].values() for name in one.beyond}
    findings = []
    if beaten:
        name, pair = next(iter(beaten.items()))
        text = f"Beats its bound on {some_of(list(beaten))}."
        findings.append(
            Finding("bound", Kind.VIOLATION, text, [difference(f"{name}.", pair, bound)])
        )
    if "edges" in broken or not (beaten or broken):
        return None if broken else bound, findings
    hops = max(bound.hops, earlier["receptive_field"].measured or 0)
    rulings = [ruling(pair, replace(bound, hops=hops + 1)) for pair in beaten.values()]
    kept = None if hops >= MOST_HOPS > bound.hops else _weakest(replace(bound, hops=hops), rulings)
    return kept, findings + notes([_advice(subject, kept, rulings)])


SECTION = Section("satisfied_bound", Bound | None, measure)


def _weakest(least: Bound, rulings: list[Ruling]) -> Bound | None:
    """Of the bounds that allow all these pairs, one with the fewest hops and the weakest test."""
    bounds, rulings = [], [one for one in rulings if one.lowest_order is None]
    start = "gwl" if TESTS[least.test].message_order is not None else least.test
    for test in (key for key in TESTS if start in {key, *weaker_than(key)}):
        needed = [one.verdicts.get(test) for one in rulings]
        if None not in needed:
            hops = max([least.hops, *filter(None, needed)])
            bounds.append(replace(least, test=test, hops=hops, message_order=None))
    best = min(bounds, key=lambda bound: bound.hops, default=None)
    declared = TESTS[least.test].message_order or least.message_order
    if best is None or best.test != "gwl" or declared is None:
        return best
    orders = [min(n["order"] for n in one.needs if n["layers"] <= best.hops) for one in rulings]
    return replace(best, message_order=max([declared, *orders]))


def _advice(subject: NetworkSubject, kept: Bound | None, rulings: list[Ruling]) -> str:
    if kept is None:
        return f"It keeps to no bound of up to {MOST_HOPS} hops on these edges either."
    changes = {key: value for key, value in vars(kept).items() if value != vars(subject.bound)[key]}
    if "test" in changes:  # which drops the order, unless that is declared again
        changes = {key: one for key, one in changes.items() if key != "message_order"}
        changes |= {} if kept.message_order is None else {"message_order": kept.message_order}
    phrase = bound_phrase(kept)
    if order := max((one.lowest_order or 0 for one in rulings), default=0):
        changes["order"], phrase = order, f"{phrase}, with a readout of order {order}"
    keys = listed([f"model.bound.{key}={value}" for key, value in changes.items()])
    return f"In all that was measured it keeps to {phrase}. If that is by design, declare {keys}."
