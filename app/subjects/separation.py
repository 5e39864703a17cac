"""Whether a subject can represent the difference between two graphs, without training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.geometry.graph import Array, Pair, lengths
from app.geometry.motion import pair_copy
from app.subjects.network import Function, NetworkSubject

COPIES = 4
MARGIN = 100  # by which a difference must exceed the spread over moved copies
MAGNIFIED = 1e-6  # the spread to which a deep network can raise the rounding of float64


@dataclass(frozen=True)
class Separation:
    separated: bool | None  # None where the control fails, and the measurement is unreliable
    distance: float | None  # between the two graphs' outputs, relative to their size
    spread: float | None  # over moved copies of one graph, on the same scale


def separation(subject: NetworkSubject, pair: Pair) -> Separation:
    """Separated if, for any of the subject's weights, the distance is far above the spread.

    >>> from app.config.composer import run_config
    >>> from app.families.kchains import kchains
    >>> gvp = NetworkSubject(run_config("model=gvp").model)
    >>> [separation(gvp.with_layers(layers), kchains(4)).separated for layers in (2, 3)]
    [False, True]
    """
    return separations(subject, [pair], until_separated=False)[0]


def separations(
    subject: NetworkSubject,
    pairs: Sequence[Pair],
    copies: int = COPIES,
    until_separated: bool = True,
) -> list[Separation]:
    """Many pairs in one batch. `until_separated` spares a pair the further sets of weights."""
    samples = [_Sample(subject, pair, copies) for pair in pairs]
    for function in subject.functions:
        left = [one for one in samples if not (until_separated and one.is_separated)]
        if left:
            values = function([graph for one in left for graph in one.exact])
            for one, own in zip(left, np.split(values, len(left)), strict=True):
                one.record(own, function)
    return [one.result() for one in samples]


class _Sample:
    """Moved copies of a pair's graphs, and what each set of weights has made of them."""

    def __init__(self, subject: NetworkSubject, pair: Pair, copies: int) -> None:
        self.subject, pair = subject, subject.as_seen(pair)
        rng, sides = np.random.default_rng(0), [0] * copies + [1] * copies
        self.exact = [pair_copy(pair, side, rng, noisy=False) for side in sides]
        self.blurred = [pair_copy(pair, side, rng) for side in sides if pair.rounded]
        self.trials: list[Separation] = []

    @property
    def is_separated(self) -> bool:
        return any(trial.separated for trial in self.trials)

    def record(self, values: Array, function: Function) -> None:
        distance, spread = _distance_and_spread(values)
        if not np.isfinite(distance + spread):  # NaN, or outputs that are all zero
            self.trials.append(Separation(None, None, None))
        elif spread > self.subject.invariance_limit:
            is_clear = spread < MAGNIFIED and distance > MARGIN * spread
            self.trials.append(Separation(True if is_clear else None, distance, spread))
        else:
            threshold = MARGIN * max(spread, self.subject.rounding)
            if self.blurred:  # nor may the difference be one that the file's rounding can make
                threshold = max(threshold, 5 * _distance_and_spread(function(self.blurred))[1])
            self.trials.append(Separation(distance > threshold, distance, spread))

    def result(self) -> Separation:
        sound = [trial for trial in self.trials if trial.separated is not None]
        failed = [trial for trial in self.trials if trial.separated is None and trial.spread]
        if self.is_separated:  # only a spread that rivals the distance casts doubt on that
            failed = [
                trial
                for trial in failed
                if (trial.spread or 0) >= max(MAGNIFIED, (trial.distance or 0) / MARGIN)
            ]
        if failed or not sound:
            return (failed or self.trials)[0]
        return max(sound, key=lambda trial: (trial.separated, trial.distance))


@np.errstate(all="ignore")
def _distance_and_spread(outputs: Array) -> tuple[float, float]:
    values = outputs.reshape(2, len(outputs) // 2, -1)
    size, means = lengths(values).max(), values.mean(axis=1)
    spread = lengths(values - means[:, None]).max()
    return float(lengths(means[0] - means[1]) / size), float(spread / size)
