"""How many of the suite's pairs a model separates, of those that its bound allows."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from app.config.blame import CodeError
from app.experiments.audit.section import Measured
from app.experiments.audit.symmetry import follows_shift
from app.families.suite.catalogue import AXES, SuitePair, is_allowed, suite, suite_pair
from app.families.suite.score import AxisScore
from app.geometry.graph import Pair
from app.report.wording import counted, some_of
from app.subjects.network import NetworkSubject
from app.subjects.separation import separation, separations

BATCH = 8  # pairs
COPIES = 2


def measure(subject: NetworkSubject) -> Measured[dict[str, AxisScore]]:
    scores = {axis: axis_score(subject, suite(axis=axis)) for axis in AXES}
    beyond = [name for score in scores.values() for name in score.beyond]
    unreliable = [name for score in scores.values() for name in score.unreliable]
    not_finite = [name for name in unreliable if _is_not_finite(subject, suite_pair(name))]
    failure = f"It gives no reliable output on {counted(len(unreliable), 'pair')} of the suite"
    return Measured(
        scores,
        excesses=beyond,
        warnings=[f"It gives NaN or infinity on {some_of(not_finite)}."] if not_finite else [],
        notes=[f"{failure}: {some_of(unreliable)}."] if unreliable else [],
    )


def axis_score(subject: NetworkSubject, listed: Sequence[SuitePair]) -> AxisScore:
    tried = [one for one in listed if not one.pair.graphs[0].periodic]
    if len(tried) < len(listed) and follows_shift(subject):
        tried = list(listed)
    tried.sort(key=lambda one: len(one.pair.graphs[0]))
    pairs, allowed = [one.pair for one in tried], [is_allowed(one, subject.bound) for one in tried]
    found = [
        separated
        for first in range(0, len(pairs), BATCH)
        for separated in _separated(subject, pairs[first : first + BATCH])
    ]
    for i, pair in enumerate(pairs):
        if found[i] and not allowed[i]:  # two copies are too few to accuse a model
            found[i] = separation(subject, pair).separated
    names, both = [pair.name for pair in pairs], list(zip(allowed, found, strict=True))
    return AxisScore(
        pairs=len(listed),
        allowed=sum(allowed),
        separated=found.count(True),
        missed=list(compress(names, (may and did is False for may, did in both))),
        beyond=list(compress(names, (did and not may for may, did in both))),
        unreliable=list(compress(names, (did is None for did in found))),
        skipped=len(listed) - len(tried),
    )


def _is_not_finite(subject: NetworkSubject, pair: Pair) -> bool:
    try:
        graphs = subject.as_seen(pair).graphs
        return not all(np.isfinite(function(graphs)).all() for function in subject.functions)
    except CodeError:
        return False


def _separated(subject: NetworkSubject, pairs: Sequence[Pair]) -> list[bool | None]:
    try:
        return [one.separated for one in separations(subject, pairs, COPIES)]
    except CodeError:  # as on an element that it lacks; the other pairs still count
        return [None] if len(pairs) == 1 else [_separated(subject, [one])[0] for one in pairs]
