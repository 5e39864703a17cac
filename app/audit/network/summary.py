"""A model's place among the tests, in a few sentences."""

from collections.abc import Iterator, Mapping

from app.audit.card import Card, Section
from app.audit.network.measured_bound import is_in_doubt
from app.audit.network.misses import advice
from app.audit.network.pairs import PairCheck
from app.audit.network.suite import simplicity
from app.families.suite.catalogue import CHEMISTRY, suite_pair
from app.families.suite.score import AxisScore
from app.geometry.neighbours import DEFAULT_CUTOFF
from app.oracle.bound import Bound
from app.oracle.demands import Cause
from app.oracle.hierarchy import TESTS
from app.report.blocks import Finding, notes
from app.report.wording import bound_phrase, counted
from app.subjects.network import NetworkSubject
from app.subjects.separation import CUBE
from app.subjects.trained import ROUNDING


def measure(subject: NetworkSubject, earlier: Card) -> tuple[str, list[Finding]]:
    return "\n".join(_summary(subject, earlier)), notes(
        [*_on_the_weights(subject), *_on_the_constants(subject)]
    )


SECTION = Section("summary", str, measure)


def _summary(subject: NetworkSubject, card: Card) -> Iterator[str]:
    name = f"{card['model']} with {counted(card['num_layers'], 'layer')}"
    if card["measured_bound"] is None:
        yield f"{name} breaks what it declares, so it cannot be placed among the tests."
        return
    telling = {
        label: check
        for label, check in card["pairs"].items()
        if check.separated is not None and check.oracle.lowest_order is None
    }
    if not telling:
        yield f"{name} gives no reliable output on these pairs, so it cannot be placed."
        return
    yield from _standing(name, telling, card)
    if subject.averaged:
        yield _on_its_rotation(card)
    yield _in_the_suite(subject, card["suite"])
    yield from advice(card)


def _standing(name: str, telling: Mapping[str, PairCheck], card: Card) -> Iterator[str]:
    declared = bound_phrase(card["bound"])
    measured = bound_phrase(card["measured_bound"])
    if card["satisfied_bound"] != card["bound"]:
        yield f"{name} beats its declared bound, {declared}."
        yield f"Its measured bound is {measured}."
        return
    yield f"{name} {_what_it_sees(card['measured_bound'])}."
    if not card["bound"].local or is_in_doubt(card):
        return
    missed = [
        label
        for label, check in telling.items()
        if check.oracle.distinguishable and not check.separated
    ]
    reach = f"falls short of it on {', '.join(missed)}"
    if not missed:
        is_flawless = not any(score.missed for score in card["suite"].values())
        reach = f"reaches it on every {'pair' if is_flawless else 'textbook pair'}"
    yield f"Its bound is {declared}, and it {reach}."
    if measured != declared:
        yield f"Its measured bound, the weakest that allows all that it does, is {measured}."


def _on_its_rotation(card: Card) -> str:
    rotation = card["symmetry"]["rotation"]
    place = f" on {rotation.molecule}" if rotation.molecule else ""
    text = (
        f"Rotation changes its output by {rotation.error:.0e} of its size{place}, so pairs are "
        f"judged on its mean over {len(CUBE)} rotations."
    )
    drowned = card["misses"].counts()[Cause.ROTATION_ERROR]
    if drowned:
        text += f" What remains of that error hides {counted(drowned, 'pair')} within its reach,"
        text += " so its score is a lower limit."
    return text


def _in_the_suite(subject: NetworkSubject, scores: Mapping[str, AxisScore]) -> str:
    graded = [score for axis, score in scores.items() if axis != CHEMISTRY]
    separated = sum(score.separated for score in graded)
    pairs = sum(score.pairs for score in graded)
    allowed = sum(score.allowed for score in graded)
    real = scores[CHEMISTRY]
    cutoff = subject.bound.cutoff
    text = (
        f"In {real.edition} it separates {separated} of {pairs} pairs, where its bound "
        f"allows {allowed}, and {real.separated} of {real.pairs} real structures at "
        f"{cutoff or DEFAULT_CUTOFF:g} Å."
    )
    missed = [
        suite_pair(name, 0, cutoff)
        for score in scores.values()
        for name in score.missed
        if name not in score.drowned
    ]
    if not missed:
        return text
    simplest = min(missed, key=simplicity)
    return f"{text} The simplest that it misses is {simplest.name}. {simplest.about}"


def _what_it_sees(bound: Bound) -> str:
    test = TESTS[bound.key]
    if not bound.local:
        return "is a global model, in which every atom hears every other"
    if bound.key == "gwl":  # its error of rotation leaves the test open
        return f"looks {counted(bound.hops, 'hop')} from each atom"
    if not test.local:
        return f"sees {test.sees}, anywhere in a structure"
    return f"sees {test.sees}, up to {counted(bound.hops, 'hop')} from each atom"


def _on_the_weights(subject: NetworkSubject) -> list[str]:
    if subject.trained is None:
        return []
    if not subject.can_be_rebuilt:
        return ["The module's own weights are audited, so what needs other depths is left out."]
    fresh = "other depths and orders"
    if subject.has_equivariant_readout:
        other = "equivariant" if subject.trained.serves(False) else "invariant"
        fresh += f" and the {other} readout"
    return [f"The checkpoint's weights are audited, and fresh ones for {fresh}."]


def _on_the_constants(subject: NetworkSubject) -> list[str]:
    if subject.rounding == ROUNDING:
        return []
    return [f"Its constants are rounded to float32, so {subject.rounding:.0e} counts as rounding."]
