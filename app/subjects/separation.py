"""Whether a subject can represent the difference between two graphs, without training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from app.geometry.graph import Array, Graph, Pair, lengths
from app.geometry.motion import pair_copy, rotated
from app.subjects.network import Function, NetworkSubject

COPIES = 4
MARGIN = 100  # by which a difference must exceed the spread over moved copies
MAGNIFIED = 1e-6  # the spread to which a deep network can raise the rounding of float64
# The mean over a cube's 24 rotations is free of all errors of tensor orders 1 to 3.
CUBE = Rotation.create_group("O").as_matrix()
MARGIN_OF_MEANS = 10  # with four copies, chance gives that to one pair in 100,000
MOST_EDGES = 4000  # in one batch, as triplets and quadruplets take much memory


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
    for network in subject.functions:
        function = partial(_in_batches, network)
        left = [sample for sample in samples if not (until_separated and sample.is_separated)]
        if left:
            values = function([graph for sample in left for graph in sample.exact])
            for sample, outputs in zip(left, np.split(values, len(left)), strict=True):
                sample.record(outputs, function)
    return [sample.result() for sample in samples]


def is_drowned(subject: NetworkSubject, result: Separation) -> bool:
    """Whether a difference may lie hidden in what the mean leaves of an error of rotation."""
    return subject.averaged and result.separated is False and (result.spread or 0) > MAGNIFIED


def mean_over_rotations(function: Function, graphs: Sequence[Graph]) -> Array:
    """Each graph's output, averaged over the rotations of a cube: `[graphs, width]`."""
    values = function([rotated(graph, turn) for graph in graphs for turn in CUBE])
    return values.reshape(len(graphs), len(CUBE), -1).mean(axis=1)


class _Sample:
    """Moved copies of a pair's graphs, and what each set of weights has made of them."""

    def __init__(self, subject: NetworkSubject, pair: Pair, copies: int) -> None:
        self.subject = subject
        pair = subject.as_seen(pair)
        if subject.averaged and subject.bound.order == 0:  # its error is no sight of orientation
            pair = replace(pair, oriented=False)
        self.may_average = subject.averaged and not pair.oriented
        self.least = MARGIN * subject.rounding
        if pair.oriented:  # its copies are not turned, so their spread leaves this error out
            self.least = max(self.least, MARGIN_OF_MEANS * subject.rotation_error)
        rng = np.random.default_rng(0)
        sides = [0] * copies + [1] * copies
        self.exact = [pair_copy(pair, side, rng, noisy=False) for side in sides]
        self.blurred = [pair_copy(pair, side, rng) for side in sides if pair.rounded]
        self.trials: list[Separation] = []

    @property
    def is_separated(self) -> bool:
        return any(trial.separated for trial in self.trials)

    def record(self, values: Array, function: Function) -> None:
        distance, spread = _distance_and_spread(values)
        if not np.isfinite(distance + spread):  # NaN, or outputs that are all zero
            trial = Separation(None, None, None)
        elif spread <= self.subject.invariance_limit:
            trial = self._judged(values, function, MARGIN)
        elif self.may_average:
            trial = self._judged(values, function, MARGIN)
            if not trial.separated:
                mean = partial(mean_over_rotations, function)
                trial = self._judged(mean(self.exact), mean, MARGIN_OF_MEANS)
        else:
            is_clear = spread < MAGNIFIED and distance > MARGIN * spread
            trial = Separation(True if is_clear else None, distance, spread)
        self.trials.append(trial)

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

    def _judged(self, values: Array, function: Function, margin: float) -> Separation:
        distance, spread = _distance_and_spread(values)
        if not np.isfinite(distance + spread):
            return Separation(None, None, None)
        threshold = max(margin * spread, self.least)
        if self.blurred:  # nor may the difference be one that the file's rounding can make
            threshold = max(threshold, 5 * _distance_and_spread(function(self.blurred))[1])
        return Separation(distance > threshold, distance, spread)


def _in_batches(function: Function, graphs: Sequence[Graph]) -> Array:
    """The outputs `[graphs, width]`, from batches of about `MOST_EDGES`."""
    batches = np.cumsum([len(graph.shift) for graph in graphs]) // MOST_EDGES
    starts = [0, *(1 + np.flatnonzero(np.diff(batches)))]
    ends = [*starts[1:], len(graphs)]
    return np.vstack([function(graphs[start:end]) for start, end in zip(starts, ends, strict=True)])


@np.errstate(all="ignore")
def _distance_and_spread(outputs: Array) -> tuple[float, float]:
    values = outputs.reshape(2, len(outputs) // 2, -1)
    size = lengths(values).max()
    means = values.mean(axis=1)
    spread = lengths(values - means[:, None]).max()
    return float(lengths(means[0] - means[1]) / size), float(spread / size)
