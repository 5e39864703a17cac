"""Whether a network keeps to its declared bound, and if not, to which bound it does keep."""

from dataclasses import replace
from typing import Any

from app.audit.card import Card, Section
from app.families.suite.catalogue import suite_pair
from app.geometry.graph import Pair
from app.oracle.bound import Bound, Ruling, ruling
from app.oracle.hierarchy import TESTS, weaker_than
from app.report.blocks import Finding, Kind, notes
from app.report.structures import difference
from app.report.wording import bound_phrase, listed, some_of
from app.subjects.network import NetworkSubject
from app.subjects.reach import MOST_HOPS


def measure(subject: NetworkSubject, earlier: Card) -> tuple[Bound | None, list[Finding]]:
    """Find the pairs that it separates against its bound, and the nearest bound that holds.

    The value is None where a broken symmetry leaves no bound to speak of.
    """
    violations = {finding.key for finding in earlier.findings if finding.kind == Kind.VIOLATION}
    if earlier["measured_bound"] is None or violations & {"reflection", "readout"}:
        return None, []  # the broken symmetry explains whatever else it separates

    bound = subject.bound  # as declared, but on the graph that it was seen to use
    forbidden = _forbidden_pairs(bound, earlier)
    if earlier["measured_bound"].group == "SO3" and bound.group == "O3":
        # With rotation it has broken reflection, which is reported already.
        bound = replace(bound, group="SO3")
        for name, pair in list(forbidden.items()):
            if ruling(pair, bound).distinguishable:
                del forbidden[name]

    hops = bound.hops
    if bound.local:
        hops = max(hops, earlier["receptive_field"].measured or 0)
    widened = replace(bound, hops=hops)
    rulings = [ruling(pair, replace(bound, hops=hops + 1)) for pair in forbidden.values()]
    satisfied: Bound | None = widened
    if forbidden and bound.local:
        satisfied = _weakest_bound(widened, rulings)

    findings = []
    if forbidden:
        findings.append(_violation(forbidden, bound))
    if forbidden or satisfied != earlier["bound"]:
        findings += notes([_advice(earlier["bound"], satisfied, rulings)])
    return satisfied, findings


SECTION = Section("satisfied_bound", Bound | None, measure)


def _forbidden_pairs(bound: Bound, card: Card) -> dict[str, Pair]:
    """The pairs that it separated although its bound does not allow that, by name."""
    forbidden = {}
    for name, check in card["pairs"].items():
        if check.beats_the_bound:
            forbidden[name] = check.pair
    for score in card["suite"].values():
        for name in score.beyond:
            forbidden[name] = suite_pair(name, cutoff=bound.cutoff)
    return forbidden


def _violation(forbidden: dict[str, Pair], bound: Bound) -> Finding:
    names = list(forbidden)
    text = f"Beats its bound on {some_of(names)}."
    shown = difference(f"{names[0]}.", forbidden[names[0]], bound)
    return Finding("bound", Kind.VIOLATION, text, [shown])


def _weakest_bound(least: Bound, rulings: list[Ruling]) -> Bound | None:
    """Of the bounds from `least` on that allow all these pairs, the one with the fewest hops.

    Among those the weakest test is taken. None if no test separates all the pairs.
    """
    # Two orientations of one structure ask for a readout, and for no stronger test.
    rulings = [oracle for oracle in rulings if oracle.lowest_order is None]
    first_test = least.test
    if TESTS[least.test].message_order is not None:
        first_test = "gwl"

    candidates = []
    for test in TESTS:  # from weak to strong
        if test != first_test and first_test not in weaker_than(test):
            continue
        iterations = [oracle.verdicts.get(test) for oracle in rulings]
        if None not in iterations:
            hops = max([least.hops, *filter(None, iterations)])
            candidates.append(replace(least, test=test, hops=hops, message_order=None))
    if not candidates:
        return None
    best = min(candidates, key=lambda bound: bound.hops)

    # A network that declared a tensor order is told the least one that would do.
    order = TESTS[least.test].message_order or least.message_order
    if best.test != "gwl" or order is None:
        return best
    for oracle in rulings:
        sufficient = [need["order"] for need in oracle.needs if need["layers"] <= best.hops]
        order = max(order, min(sufficient))
    return replace(best, message_order=order)


def _advice(declared: Bound, satisfied: Bound | None, rulings: list[Ruling]) -> str:
    if satisfied is None:
        return f"It keeps to no bound of up to {MOST_HOPS} hops on these edges either."
    changes = _keys_to_declare(declared, satisfied)
    phrase = bound_phrase(satisfied)
    readout_order = max((oracle.lowest_order or 0 for oracle in rulings), default=0)
    if readout_order:
        changes["order"] = readout_order
        phrase += f", with a readout of order {readout_order}"
    keys = listed([f"model.bound.{key}={value}" for key, value in changes.items()])
    return f"In all that was measured its bound is {phrase}. If that is by design, declare {keys}."


def _keys_to_declare(declared: Bound, satisfied: Bound) -> dict[str, Any]:
    """The keys of `model.bound` that turn the declared bound into the satisfied one."""
    changes = {}
    for key, value in vars(satisfied).items():
        if value != getattr(declared, key):
            changes[key] = value
    if not satisfied.local:  # declaring that drops the test and the order
        changes = {key: changes[key] for key in ("group", "local") if key in changes}
    if "test" in changes:  # declaring that drops the order, unless it is declared again
        changes.pop("message_order", None)
        if satisfied.message_order is not None:
            changes["message_order"] = satisfied.message_order
    if "local" in changes:
        changes["local"] = "false"  # as YAML writes it
    return changes
