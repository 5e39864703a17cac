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

Causes = dict[Cause, int] | None  # which audit.json has beside the axes


def measure(subject: NetworkSubject, earlier: Card) -> tuple[dict[str, AxisScore], list[Finding]]:
    cutoff = subject.bound.cutoff
    scores = {axis: axis_score(subject, suite(0, axis, cutoff), cutoff) for axis in AXES}
    pairs = {one.pair.name: one.pair for one in suite(cutoff=cutoff)}
    findings = []
    for axis, score in scores.items():
        if score.missed:
            pair = pairs[score.missed[0]]
            share = f"{len(score.missed)} of {score.allowed}"
            text = f"It misses {share} allowed pairs in {axis}. The simplest is {pair.name}."
            if pair.name in score.drowned:
                text += " Its error of rotation may hide that difference."
            shown = difference(pair.about, pair, subject.bound)
            findings.append(Finding(f"suite_{axis}", Kind.BLIND_SPOT, text, [shown]))
    unreliable = [name for score in scores.values() for name in score.unreliable]
    not_finite = [name for name in unreliable if _is_not_finite(subject, pairs[name])]
    if not_finite:
        graphs = dict(zip("AB", pairs[not_finite[0]].graphs, strict=True))
        text = f"It gives NaN or infinity on {some_of(not_finite)}."
        findings.append(
            Finding("not_finite", Kind.WARNING, text, [as_they_are(not_finite[0], graphs)])
        )
    if unreliable:
        which = f"{counted(len(unreliable), 'pair')} of the suite: {some_of(unreliable)}"
        findings += notes([f"It gives no reliable output on {which}."])
    return scores, findings


def sorted_out(subject: NetworkSubject, card: Card) -> tuple[list[SuitePair], list[SuitePair]]:
    """The pairs that it separates, and those that it reliably does not, the simplest first."""
    seen = []
    missed = []
    listed = suite(cutoff=subject.bound.cutoff)
    for one in sorted(listed, key=lambda one: simplicity(one.pair)):
        score = card["suite"][one.axis]
        is_skipped = score.skipped and one.pair.graphs[0].periodic
        if one.pair.name in score.seen:
            seen.append(one)
        elif not is_skipped and one.pair.name not in score.unreliable:
            missed.append(one)
    return seen, missed


def simplicity(pair: Pair) -> tuple[bool, int]:
    return pair.graphs[0].periodic, len(pair.graphs[0])


def facts(scores: dict[str, AxisScore]) -> list[Fact]:
    axes = {axis: score for axis, score in scores.items() if axis in AXES}
    rows: list[Fact] = [("Scored on", score.edition) for score in list(axes.values())[:1]]
    for axis, score in axes.items():
        count = f"{score.separated} of {score.allowed} allowed"
        rows.append((f"Suite, {axis}", "skipped" if score.is_skipped else count))
    return rows


SECTION = Section("suite", dict[str, AxisScore | Causes], measure, facts)


def _is_not_finite(subject: NetworkSubject, pair: Pair) -> bool:
    try:
        graphs = subject.as_seen(pair).graphs
        return not all(np.isfinite(function(graphs)).all() for function in subject.functions)
    except CodeError:
        return False
