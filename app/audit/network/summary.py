"""A model's place among the tests, in a few sentences."""

from collections.abc import Mapping

from app.audit.card import Card, Section
from app.audit.network.misses import advice
from app.audit.network.pairs import PairCheck
from app.families.suite.catalogue import suite_pair
from app.families.suite.score import AxisScore
from app.oracle.bound import Bound
from app.oracle.hierarchy import TESTS
from app.report.blocks import Finding, Kind, notes
from app.report.wording import bound_phrase, counted
from app.subjects.network import NetworkSubject
from app.subjects.trained import ROUNDING


def measure(subject: NetworkSubject, earlier: Card) -> tuple[str, list[Finding]]:
    return _summary(subject.bound, earlier), notes(_on_the_weights(subject))


SECTION = Section("summary", str, measure)


def _summary(bound: Bound, card: Card) -> str:
    name = f"{card['model']} with {counted(card['num_layers'], 'layer')}"
    checks, scores = card["pairs"], card["suite"]
    if card.texts(Kind.VIOLATION):
        if (kept := card["satisfied_bound"]) not in (None, bound):
            declared, real = bound_phrase(bound), bound_phrase(kept)
            return f"{name} beats its declared bound, {declared}.\nIt does keep to {real}."
        return f"{name} breaks what it declares, so it cannot be placed among the tests."
    telling = {
        label: check
        for label, check in checks.items()
        if check.separated is not None and check.oracle.lowest_order is None
    }
    if not telling:
        return f"{name} gives no reliable output on these pairs, so it cannot be placed."
    allowed = {label: check for label, check in telling.items() if check.oracle.distinguishable}
    missed = [label for label, check in allowed.items() if not check.separated]
    reach = f"falls short of it on {', '.join(missed)}"
    if not missed:
        is_flawless = not any(score.missed for score in scores.values())
        reach = f"reaches it on every {'pair' if is_flawless else 'textbook pair'}"
    place = _place([check for check in telling.values() if check.separated])
    standing = f"{name} {place}.\nIts bound is {bound_phrase(bound)}, and it {reach}."
    changes = advice(card["misses"], bound, card["num_layers"])
    return "\n".join([standing, _in_the_suite(scores), *changes])


def _in_the_suite(scores: Mapping[str, AxisScore]) -> str:
    separated = sum(score.separated for score in scores.values())
    allowed = sum(score.allowed for score in scores.values())
    count = f"In the suite it separates {separated} of the {allowed} pairs that this bound allows."
    missed = [suite_pair(score.missed[0]) for score in scores.values() if score.missed]
    if not missed:
        return count
    simplest = min(missed, key=lambda pair: (pair.graphs[0].periodic, len(pair.graphs[0])))
    return f"{count} The simplest that it misses is {simplest.name}. {simplest.about}"


def _place(separated: list[PairCheck]) -> str:
    """Just below the weakest test that separates all that the model does."""
    if not separated:
        return (
            "separates none of the textbook pairs, which all defeat IGWL(2), the test of distances"
        )
    beyond = ""
    for test in TESTS:
        name = TESTS[test].name
        if test == "gwl" or all(check.oracle.verdicts.get(test) is not None for check in separated):
            break
        beyond = f"goes beyond {name}, and "
    return f"{beyond}separates nothing here that {name} does not"


def _on_the_weights(subject: NetworkSubject) -> list[str]:
    if subject.trained is None:
        return []
    if not subject.can_be_rebuilt:
        texts = ["The module's own weights are audited, so what needs other depths is left out."]
        if subject.rounding > ROUNDING:
            texts.append(
                f"Its constants are in float32, so {subject.rounding:.0e} counts as rounding."
            )
        return texts
    fresh = "other depths"
    if subject.has_equivariant_readout:
        other = "equivariant" if subject.trained.serves(False) else "invariant"
        fresh += f" and the {other} readout"
    return [f"The checkpoint's weights are audited, and fresh ones for {fresh}."]
