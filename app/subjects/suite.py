"""How many of the suite's pairs a network separates, of those that its bound allows."""

from collections.abc import Sequence
from itertools import compress

from app.config.blame import CodeError
from app.families.suite.catalogue import SuitePair, demands
from app.families.suite.score import AxisScore
from app.geometry.graph import Pair
from app.subjects.invariance import follows_shift
from app.subjects.network import NetworkSubject
from app.subjects.separation import separation, separations

BATCH = 8  # pairs
COPIES = 2


def axis_score(subject: NetworkSubject, listed: Sequence[SuitePair]) -> AxisScore:
    tried = [one for one in listed if not one.pair.graphs[0].periodic]
    if len(tried) < len(listed) and follows_shift(subject):
        tried = list(listed)
    tried.sort(key=lambda one: len(one.pair.graphs[0]))
    pairs, allowed = (
        [one.pair for one in tried],
        [demands(one, subject.bound).allows(subject.bound) for one in tried],
    )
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


def _separated(subject: NetworkSubject, pairs: Sequence[Pair]) -> list[bool | None]:
    try:
        return [one.separated for one in separations(subject, pairs, COPIES)]
    except CodeError:  # as on an element that it lacks; the other pairs still count
        return [None] if len(pairs) == 1 else [_separated(subject, [one])[0] for one in pairs]
