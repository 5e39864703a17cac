"""How many of the suite's pairs a network separates, of those that its bound allows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.config.blame import CodeError
from app.families.suite.catalogue import VERSION, SuitePair, is_allowed
from app.families.suite.construction import C
from app.families.suite.score import AxisScore
from app.geometry.graph import Graph, Pair
from app.subjects.invariance import follows_shift
from app.subjects.network import NetworkSubject
from app.subjects.separation import MARGIN, NO_OUTPUT, Separation, is_drowned, separations

PAIRS_A_BATCH = 8
FEW_COPIES = 2  # of each graph, at first
MORE_COPIES = 4  # two are too few to accuse a model, or to decide a close case


def axis_score(
    subject: NetworkSubject, entries: Sequence[SuitePair], cutoff: float | None = None
) -> AxisScore:
    """Score a network on one axis of the suite.

    Args:
        subject: The network.
        entries: The pairs of the axis. Crystals are skipped if it takes no periodic edges.
        cutoff: In Å, for which `suite` has made the pairs. None for graphs of bonds.
    """
    tried = [entry for entry in entries if not entry.pair.graphs[0].periodic]
    has_crystals = len(tried) < len(entries)
    if has_crystals and follows_shift(subject):
        tried = list(entries)
    tried.sort(key=lambda entry: len(entry.pair.graphs[0]))

    allowed = {entry.pair.name for entry in tried if is_allowed(entry, subject.bound)}
    results = separated_pairs(subject, [entry.pair for entry in tried], allowed)
    seen = [name for name, result in results.items() if result.separated]
    unseen = [name for name, result in results.items() if result.separated is False]
    return AxisScore(
        pairs=len(entries),
        allowed=len(allowed),
        separated=len(seen),
        missed=[name for name in unseen if name in allowed],
        beyond=[name for name in seen if name not in allowed],
        unreliable=[name for name, result in results.items() if result.separated is None],
        skipped=len(entries) - len(tried),
        seen=seen,
        drowned=[name for name in unseen if is_drowned(subject, results[name])],
        version=VERSION,
        cutoff=cutoff,
    )


def separated_pairs(
    subject: NetworkSubject, pairs: Sequence[Pair], allowed: set[str]
) -> dict[str, Separation]:
    """Measure many pairs quickly, and repeat each doubtful separation with more copies.

    Args:
        subject: The network.
        pairs: Each with a name of its own.
        allowed: The names of those that its bound allows. Any other separation is doubtful.

    Returns:
        The result of each pair, by its name.
    """
    results = {}
    for first in range(0, len(pairs), PAIRS_A_BATCH):
        batch = pairs[first : first + PAIRS_A_BATCH]
        for pair, result in zip(batch, _tried(subject, batch, FEW_COPIES), strict=True):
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
    first, second = pair.graphs
    elements = {*first.z.tolist(), *second.z.tolist()}
    if len(elements) > 1 or elements == {C}:
        return [NO_OUTPUT]
    # In a crystal of one element, that element plays no part.
    of_carbon = replace(pair, graphs=(_as_carbon(first), _as_carbon(second)))
    return _tried(subject, [of_carbon], copies)


def _as_carbon(graph: Graph) -> Graph:
    return replace(graph, z=np.full(len(graph), C))
