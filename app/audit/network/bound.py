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
    """None where a broken symmetry leaves no bound to speak of."""
    broken = {finding.key for finding in earlier.findings if finding.kind == Kind.VIOLATION}
    if earlier["measured_bound"] is None or broken & {"reflection", "readout"}:
        return None, []  # which explains whatever else it separates
    bound = subject.bound  # as declared, but on the graph that it was seen to use
    beaten = {name: one.pair for name, one in earlier["pairs"].items() if one.beats_the_bound}
    for score in earlier["suite"].values():
        beaten |= {name: suite_pair(name, cutoff=bound.cutoff) for name in score.beyond}
    if earlier["measured_bound"].group == "SO3" and bound.group == "O3":
        # With rotation it has broken reflection, which is reported already.
        bound = replace(bound, group="SO3")
        beaten = {
            name: pair for name, pair in beaten.items() if not ruling(pair, bound).distinguishable
        }
    findings = []
    if beaten:
        name, pair = next(iter(beaten.items()))
        text = f"Beats its bound on {some_of(list(beaten))}."
        shown = difference(f"{name}.", pair, bound)
        findings.append(Finding("bound", Kind.VIOLATION, text, [shown]))
    hops = max(bound.hops, earlier["receptive_field"].measured or 0) if bound.local else bound.hops
    rulings = [ruling(pair, replace(bound, hops=hops + 1)) for pair in beaten.values()]
    kept: Bound | None = replace(bound, hops=hops)
    if beaten and bound.local:
        kept = _weakest(replace(bound, hops=hops), rulings)
    if kept == earlier["bound"] and not beaten:
        return kept, []
    return kept, findings + notes([_advice(earlier["bound"], kept, rulings)])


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


def _advice(declared: Bound, kept: Bound | None, rulings: list[Ruling]) -> str:
    if kept is None:
        return f"It keeps to no bound of up to {MOST_HOPS} hops on these edges either."
    changes = {key: value for key, value in vars(kept).items() if value != vars(declared)[key]}
    if not kept.local:  # which drops the test and the order
        changes = {key: changes[key] for key in ("group", "local") if key in changes}
    if "test" in changes:  # which drops the order, unless that is declared again
        changes = {key: one for key, one in changes.items() if key != "message_order"}
        changes |= {} if kept.message_order is None else {"message_order": kept.message_order}
    phrase = bound_phrase(kept)
    if order := max((one.lowest_order or 0 for one in rulings), default=0):
        changes["order"], phrase = order, f"{phrase}, with a readout of order {order}"
    if "local" in changes:
        changes["local"] = "false"  # as YAML writes it
    keys = listed([f"model.bound.{key}={value}" for key, value in changes.items()])
    return f"In all that was measured its bound is {phrase}. If that is by design, declare {keys}."
