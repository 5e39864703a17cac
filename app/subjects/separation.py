"""Whether a subject can represent the difference between two graphs, without training."""

from dataclasses import dataclass

import numpy as np

from app.geometry.graph import Pair, lengths
from app.geometry.motion import pair_copy
from app.subjects.subject import Function, Subject

COPIES = 4
ROUNDING = 1e-15  # relative, in float64
INVARIANT = 1e-10  # the largest relative spread over moved copies that passes for rounding
MARGIN = 100  # by which a difference must exceed that spread


@dataclass(frozen=True)
class Separation:
    separated: bool | None  # None where the control fails, and the measurement is unreliable
    distance: float | None  # between the two graphs' outputs, relative to their size
    spread: float | None  # over moved copies of one graph, on the same scale


def separation(subject: Subject, pair: Pair) -> Separation:
    """Separated if, for any of the subject's weights, the distance is far above the spread.

    >>> from app.config.composer import run_config
    >>> from app.families.kchains import kchains
    >>> from app.subjects.network import NetworkSubject
    >>> gvp = NetworkSubject(run_config("model=gvp").model)
    >>> [separation(gvp.with_layers(layers), kchains(4)).separated for layers in (2, 3)]
    [False, True]
    """
    trials = [_trial(function, pair) for function in subject.functions]
    sound = [trial for trial in trials if trial.separated is not None]
    failed_control = [trial for trial in trials if trial.separated is None and trial.spread]
    if failed_control or not sound:
        return (failed_control or trials)[0]
    return max(sound, key=lambda trial: (trial.separated, trial.distance))


def _trial(function: Function, pair: Pair) -> Separation:
    rng = np.random.default_rng(0)
    distance, spread = _distance_and_spread(function, pair, rng, noisy=False)
    if not np.isfinite(distance + spread):  # NaN, or outputs that are all zero
        return Separation(None, None, None)
    if spread > INVARIANT:
        return Separation(None, distance, spread)
    threshold = MARGIN * max(spread, ROUNDING)
    if pair.rounded:  # nor may the difference be one that the file's own rounding can make
        _, spread_of_rounding = _distance_and_spread(function, pair, rng, noisy=True)
        threshold = max(threshold, 5 * spread_of_rounding)
    return Separation(distance > threshold, distance, spread)


@np.errstate(all="ignore")
def _distance_and_spread(
    function: Function, pair: Pair, rng: np.random.Generator, noisy: bool
) -> tuple[float, float]:
    copies = [pair_copy(pair, side, rng, noisy) for side in (0, 1) for _ in range(COPIES)]
    values = function(copies).reshape(2, COPIES, -1)
    size, means = lengths(values).max(), values.mean(axis=1)
    spread = lengths(values - means[:, None]).max()
    return float(lengths(means[0] - means[1]) / size), float(spread / size)
