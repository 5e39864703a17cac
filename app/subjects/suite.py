"""How many of the suite's pairs a network separates, of those that its bound allows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.config.blame import CodeError
from app.families.suite.catalogue import VERSION, SuitePair, is_allowed
from app.families.suite.construction import C
from app.families.suite.score import AxisScore
from app.geometry.graph import Pair
from app.subjects.invariance import follows_shift
from app.subjects.network import NetworkSubject
from app.subjects.separation import MARGIN, Separation, is_drowned, separations

BATCH = 8  # pairs
COPIES = 2
MORE_COPIES = 4  # two are too few to accuse a model, or to decide a close case


def axis_score(
    subject: NetworkSubject, listed: Sequence[SuitePair], cutoff: float | None = None
) -> AxisScore:
    """The score on the pairs `listed`, which `suite` has made for `cutoff`, in Å."""
    tried = [one for one in listed if not one.pair.graphs[0].periodic]
    if len(tried) < len(listed) and follows_shift(subject):
        tried = list(listed)
    tried.sort(key=lambda one: len(one.pair.graphs[0]))
    allowed = {one.pair.name for one in tried if is_allowed(one, subject.bound)}
    results = separated_pairs(subject, [one.pair for one in tried], allowed)
    seen = [name for name, result in results.items() if result.separated]
    unseen = [name for name, result in results.items() if result.separated is False]
    return AxisScore(
        pairs=len(listed),
        allowed=len(allowed),
        separated=len(seen),
        missed=[name for name in unseen if name in allowed],
        beyond=[name for name in seen if name not in allowed],
        unreliable=[name for name, result in results.items() if result.separated is None],
        skipped=len(listed) - len(tried),
        seen=seen,
        drowned=[name for name in unseen if is_drowned(subject, results[name])],
        version=VERSION,
        cutoff=cutoff,
    )


def separated_pairs(
    subject: NetworkSubject, pairs: Sequence[Pair], allowed: set[str]
) -> dict[str, Separation]:
    """By the pairs' names. A find that is close, or is not among those `allowed`, is repeated."""
    results = {}
    for first in range(0, len(pairs), BATCH):
        batch = pairs[first : first + BATCH]
        for pair, result in zip(batch, _tried(subject, batch, COPIES), strict=True):
            is_close = (result.distance or 0) < MARGIN * (result.spread or 0)
            if result.separated and (is_close or pair.name not in allowed):
                [result] = _tried(subject, [pair], MORE_COPIES)
            results[pair.name] = result
    return results


def _tried(subject: NetworkSubject, pairs: Sequence[Pair], copies: int) -> list[Separation]:
    """A network may fail on an element that it lacks. The other pairs still count."""
    try:
        return separations(subject, pairs, copies)
    except CodeError:
        if len(pairs) > 1:
            return [_tried(subject, [pair], copies)[0] for pair in pairs]
    [pair] = pairs
    elements = {z for graph in pair.graphs for z in graph.z.tolist()}
    if len(elements) > 1 or elements == {C}:
        return [Separation(None, None, None)]
    # In a crystal of one element, that element plays no part.
    first, second = (replace(graph, z=np.full(len(graph), C)) for graph in pair.graphs)
    return _tried(subject, [replace(pair, graphs=(first, second))], copies)
