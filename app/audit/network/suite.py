"""A network's score on each axis of the suite, and the simplest pair that it misses there."""

import numpy as np

from app.audit.card import Card, Fact, Section
from app.config.blame import CodeError
from app.families.suite.catalogue import AXES, SuitePair, suite
from app.families.suite.score import AxisScore
from app.geometry.graph import Pair
from app.oracle.demands import Cause
from app.report.blocks import Finding, Kind, notes
from app.report.structures import as_they_are, difference
from app.report.wording import counted, some_of
from app.subjects.network import NetworkSubject
from app.subjects.suite import axis_score

CauseCounts = dict[Cause, int] | None  # which audit.json has beside the axes


def measure(subject: NetworkSubject, earlier: Card) -> tuple[dict[str, AxisScore], list[Finding]]:
    """Score it on each axis. An axis on which it misses an allowed pair is a blind spot."""
    cutoff = subject.bound.cutoff
    scores = {axis: axis_score(subject, suite(0, axis, cutoff), cutoff) for axis in AXES}
    pairs = {entry.pair.name: entry.pair for entry in suite(cutoff=cutoff)}

    findings = []
    unreliable = []
    for axis, score in scores.items():
        if score.missed:
            simplest = pairs[score.missed[0]]
            findings.append(_blind_spot(subject, axis, score, simplest))
        unreliable += score.unreliable

    not_finite = [name for name in unreliable if _is_not_finite(subject, pairs[name])]
    if not_finite:
        first, second = pairs[not_finite[0]].graphs
        shown = as_they_are(not_finite[0], {"A": first, "B": second})
        text = f"It gives NaN or infinity on {some_of(not_finite)}."
        findings.append(Finding("not_finite", Kind.WARNING, text, [shown]))
    if unreliable:
        which = f"{counted(len(unreliable), 'pair')} of the suite: {some_of(unreliable)}"
        findings += notes([f"It gives no reliable output on {which}."])
    return scores, findings


def separated_and_missed(
    subject: NetworkSubject, card: Card
) -> tuple[list[SuitePair], list[SuitePair]]:
    """The pairs that it separates, and those that it reliably does not, the simplest first.

    The second list also has the pairs that its bound does not allow.
    """
    separated = []
    missed = []
    entries = suite(cutoff=subject.bound.cutoff)
    for entry in sorted(entries, key=lambda entry: complexity(entry.pair)):
        score = card["suite"][entry.axis]
        is_skipped = score.skipped and entry.pair.graphs[0].periodic
        if entry.pair.name in score.seen:
            separated.append(entry)
        elif not is_skipped and entry.pair.name not in score.unreliable:
            missed.append(entry)
    return separated, missed


def complexity(pair: Pair) -> tuple[bool, int]:
    """A key that sorts molecules before crystals, and then by the number of atoms."""
    graph = pair.graphs[0]
    return graph.periodic, len(graph)


def facts(scores: dict[str, AxisScore]) -> list[Fact]:
    rows: list[Fact] = []
    for axis, score in scores.items():
        if axis not in AXES:  # a saved card has the counts of the causes here too
            continue
        if not rows:
            rows.append(("Scored on", score.edition))
        if score.is_skipped:
            rows.append((f"Suite, {axis}", "skipped"))
        else:
            rows.append((f"Suite, {axis}", f"{score.separated} of {score.allowed} allowed"))
    return rows


SECTION = Section("suite", dict[str, AxisScore | CauseCounts], measure, facts)


def _blind_spot(subject: NetworkSubject, axis: str, score: AxisScore, simplest: Pair) -> Finding:
    share = f"{len(score.missed)} of {score.allowed}"
    text = f"It misses {share} allowed pairs in {axis}. The simplest is {simplest.name}."
    if simplest.name in score.drowned:
        text += " Its error of rotation may hide that difference."
    shown = difference(simplest.about, simplest, subject.bound)
    return Finding(f"suite_{axis}", Kind.BLIND_SPOT, text, [shown])


def _is_not_finite(subject: NetworkSubject, pair: Pair) -> bool:
    try:
        graphs = subject.as_seen(pair).graphs
        return not all(np.isfinite(function(graphs)).all() for function in subject.functions)
    except CodeError:
        return False
