"""Whether a network can represent the difference between two graphs, without training.

Each graph of a pair is copied a few times, and the copies are rotated, shifted and renumbered. The
*spread* of the outputs over one graph's copies is noise. The *distance* between the two graphs'
mean outputs is the signal. The pair is separated if the distance is far above the spread.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from app.geometry.graph import Array, Graph, Pair, lengths
from app.geometry.motion import pair_copy, rotated
from app.subjects.network import Function, NetworkSubject

COPIES = 4  # of each graph
MARGIN = 100  # the factor by which the distance must exceed the spread
MAGNIFIED = 1e-6  # relative; the spread to which a deep network can raise the rounding of float64
# The mean over a cube's 24 rotations is free of all errors of tensor orders 1 to 3.
CUBE = Rotation.create_group("O").as_matrix()
MARGIN_OF_MEANS = 10  # with four copies, chance gives that to one pair in 100,000
MARGIN_OF_FILE_ROUNDING = 5  # over the spread that a file's rounded coordinates can cause
MOST_EDGES = 4000  # in one batch, as triplets and quadruplets take much memory


@dataclass(frozen=True)
class Separation:
    """What a network made of one pair.

    Attributes:
        separated: None where copies of one graph disagree, so that the measurement is unreliable.
        distance: Between the two graphs' outputs, relative to their size.
        spread: Over moved copies of one graph, on the same scale.
    """

    separated: bool | None
    distance: float | None
    spread: float | None


NO_OUTPUT = Separation(None, None, None)


def separation(subject: NetworkSubject, pair: Pair) -> Separation:
    """Measure one pair. It is separated if any of the subject's sets of weights separates it.

    >>> from app.config.composer import run_config
    >>> from app.families.kchains import kchains
    >>> gvp = NetworkSubject(run_config("model=gvp").model)
    >>> [separation(gvp.with_layers(layers), kchains(4)).separated for layers in (2, 3)]
    [False, True]
    """
    [result] = separations(subject, [pair], until_separated=False)
    return result


def separations(
    subject: NetworkSubject,
    pairs: Sequence[Pair],
    copies: int = COPIES,
    until_separated: bool = True,
) -> list[Separation]:
    """Measure many pairs in one batch.

    Args:
        subject: The network.
        pairs: With their own edges. A network with a cutoff gets those of its cutoff.
        copies: How many moved copies of each graph are evaluated.
        until_separated: Whether a separated pair is spared the further sets of weights.

    Returns:
        A result for each pair, in their order.
    """
    measurements = [_PairMeasurement(subject, pair, copies) for pair in pairs]
    for unbatched in subject.functions:
        function = partial(_in_batches, unbatched)
        pending = measurements
        if until_separated:
            pending = [measurement for measurement in pending if not measurement.is_separated]
        if not pending:
            break
        graphs = []
        for measurement in pending:
            graphs += measurement.exact_copies
        outputs_by_pair = np.split(function(graphs), len(pending))
        for measurement, outputs in zip(pending, outputs_by_pair, strict=True):
            measurement.record(outputs, function)
    return [measurement.result() for measurement in measurements]


def is_drowned(subject: NetworkSubject, result: Separation) -> bool:
    """Whether a difference may lie hidden in what the mean leaves of an error of rotation."""
    return subject.averaged and result.separated is False and (result.spread or 0) > MAGNIFIED


def mean_over_rotations(function: Function, graphs: Sequence[Graph]) -> Array:
    """Each graph's output, averaged over the rotations of a cube: `[graphs, width]`."""
    copies = []
    for graph in graphs:
        copies += [rotated(graph, rotation) for rotation in CUBE]
    return function(copies).reshape(len(graphs), len(CUBE), -1).mean(axis=1)


class _PairMeasurement:
    """Moved copies of a pair's graphs, and what each set of weights has made of them."""

    def __init__(self, subject: NetworkSubject, pair: Pair, copies: int) -> None:
        self.subject = subject
        pair = subject.as_seen(pair)
        if subject.averaged and subject.bound.order == 0:  # its error is no sight of orientation
            pair = replace(pair, oriented=False)
        self.may_average = subject.averaged and not pair.oriented

        self.least_distance = MARGIN * subject.rounding
        if pair.oriented:  # its copies are not rotated, so their spread leaves this error out
            self.least_distance = max(self.least_distance, MARGIN_OF_MEANS * subject.rotation_error)

        rng = np.random.default_rng(0)
        sides = [0] * copies + [1] * copies
        self.exact_copies = [pair_copy(pair, side, rng, noisy=False) for side in sides]
        self.noisy_copies = []  # with noise as large as the rounding of the file's coordinates
        if pair.rounded:
            self.noisy_copies = [pair_copy(pair, side, rng) for side in sides]
        self.results: list[Separation] = []  # one for each set of weights so far

    @property
    def is_separated(self) -> bool:
        return any(result.separated for result in self.results)

    def record(self, outputs: Array, function: Function) -> None:
        """Judge the `outputs` `[2 × copies, width]` that `function` gave to the exact copies."""
        distance, spread = _distance_and_spread(outputs)
        if not np.isfinite(distance + spread):  # NaN, or outputs that are all zero
            result = NO_OUTPUT
        elif spread <= self.subject.invariance_limit:  # the usual case
            result = self._judged(outputs, function, MARGIN)
        elif self.may_average:
            result = self._judged(outputs, function, MARGIN)
            if not result.separated:  # the mean is costly, and so comes second
                mean = partial(mean_over_rotations, function)
                result = self._judged(mean(self.exact_copies), mean, MARGIN_OF_MEANS)
        elif spread < MAGNIFIED and distance > MARGIN * spread:  # noisy, but clear all the same
            result = Separation(True, distance, spread)
        else:
            result = Separation(None, distance, spread)
        self.results.append(result)

    def result(self) -> Separation:
        """The clearest result, unless one set of weights casts doubt on the measurement."""
        reliable = []
        for result in self.results:
            if result.separated is not None:
                reliable.append(result)
            elif self._casts_doubt(result):
                return result
        if not reliable:
            return self.results[0]
        return max(reliable, key=lambda result: (result.separated, result.distance))

    def _casts_doubt(self, unreliable: Separation) -> bool:
        if not unreliable.spread:  # those weights gave no output at all
            return False
        if not self.is_separated:
            return True
        # Against a clear separation, only a spread that rivals the distance counts.
        return unreliable.spread >= max(MAGNIFIED, (unreliable.distance or 0) / MARGIN)

    def _judged(self, outputs: Array, function: Function, margin: float) -> Separation:
        distance, spread = _distance_and_spread(outputs)
        if not np.isfinite(distance + spread):
            return NO_OUTPUT
        threshold = max(margin * spread, self.least_distance)
        if self.noisy_copies:
            _, noisy_spread = _distance_and_spread(function(self.noisy_copies))
            threshold = max(threshold, MARGIN_OF_FILE_ROUNDING * noisy_spread)
        return Separation(distance > threshold, distance, spread)


def _in_batches(function: Function, graphs: Sequence[Graph]) -> Array:
    """The outputs `[graphs, width]`, from batches of about `MOST_EDGES`."""
    edge_counts = [len(graph.shift) for graph in graphs]
    batch_of_graph = np.cumsum(edge_counts) // MOST_EDGES
    starts = [0, *(1 + np.flatnonzero(np.diff(batch_of_graph)))]
    ends = [*starts[1:], len(graphs)]
    return np.vstack([function(graphs[start:end]) for start, end in zip(starts, ends, strict=True)])


@np.errstate(all="ignore")
def _distance_and_spread(outputs: Array) -> tuple[float, float]:
    """From `[2 × copies, width]`, with the copies of the first graph first."""
    by_graph = outputs.reshape(2, len(outputs) // 2, -1)
    size = lengths(by_graph).max()
    means = by_graph.mean(axis=1)
    distance = lengths(means[0] - means[1])
    spread = lengths(by_graph - means[:, None]).max()
    return float(distance / size), float(spread / size)
