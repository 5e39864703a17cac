"""A network's score on each axis of the suite, and the simplest pair that it misses there."""

import numpy as np

from app.audit.card import Card, Fact, Section
from app.config.blame import CodeError
from app.families.suite.catalogue import AXES, suite, suite_pair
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
    scores = {axis: axis_score(subject, suite(axis=axis)) for axis in AXES}
    findings = []
    for axis, score in scores.items():
        if score.missed:
            pair, share = suite_pair(score.missed[0]), f"{len(score.missed)} of {score.allowed}"
            text = f"It misses {share} allowed pairs in {axis}. The simplest is {pair.name}."
            shown = difference(pair.about, pair, subject.bound)
            findings.append(Finding(f"suite_{axis}", Kind.BLIND_SPOT, text, [shown]))
    unreliable = [name for score in scores.values() for name in score.unreliable]
    if not_finite := [name for name in unreliable if _is_not_finite(subject, suite_pair(name))]:
        graphs = dict(zip("AB", suite_pair(not_finite[0]).graphs, strict=True))
        text = f"It gives NaN or infinity on {some_of(not_finite)}."
        findings.append(
            Finding("not_finite", Kind.WARNING, text, [as_they_are(not_finite[0], graphs)])
        )
    if unreliable:
        pairs = f"{counted(len(unreliable), 'pair')} of the suite: {some_of(unreliable)}"
        findings += notes([f"It gives no reliable output on {pairs}."])
    return scores, findings


def facts(scores: dict[str, AxisScore]) -> list[Fact]:
    return [
        (
            f"Suite, {axis}",
            "skipped" if one.skipped else f"{one.separated} of {one.allowed} allowed",
        )
        for axis, one in scores.items()
        if axis in AXES
    ]


SECTION = Section("suite", dict[str, AxisScore | Causes], measure, facts)


def _is_not_finite(subject: NetworkSubject, pair: Pair) -> bool:
    try:
        graphs = subject.as_seen(pair).graphs
        return not all(np.isfinite(function(graphs)).all() for function in subject.functions)
    except CodeError:
        return False
