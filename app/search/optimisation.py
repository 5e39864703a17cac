"""Least squares over both graphs' coordinates, until the model's outputs on them agree.

The Jacobian comes from finite differences, in one batch, so the model's own gradients play no part.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from app.geometry.graph import Array, Graph, Pair, lengths
from app.geometry.neighbours import CLOSEST
from app.oracle.colours.hashing import numbered
from app.search.starts import Start

GAP = 0.25  # Å by which the sorted distances of the two graphs must differ
SLACK = 0.03  # Å by which distances keep clear of their limits
PENALTY = 10  # a residual for each Å by which a limit is broken, beside outputs that vary by 1
STEP = 1e-7  # Å, of the finite differences
SAMPLES = 4  # shaken copies of each graph, which set the scale of the outputs
SAMPLE_SHAKE = 0.2  # Å, of those copies
EQUAL = 2e-15  # relative; the aim for the difference of the outputs, at the rounding of float64
NEAR_ENOUGH = 100  # times that aim, at which a pair is still passed on to be certified
STAGES = 8
STEPS_A_STAGE = 10
PROGRESS = 10  # a stage must cut the residual by this factor, or the optimisation has stalled

Embed = Callable[[Sequence[Graph]], Array]  # to `[graphs, outputs]`


@dataclass(frozen=True)
class DistanceLimits:
    """What the distances of a counterexample must keep to.

    Attributes:
        hops: A difference between the two graphs counts only for atoms up to this many edges apart.
        longest_edge: In Å.
        shortest_non_edge: In Å, between atoms that no edge joins.
    """

    hops: float
    longest_edge: float
    shortest_non_edge: float = 0.0


class Distances:
    """A graph's distances: how far they break their limits, and a profile to compare them by."""

    def __init__(self, graph: Graph, limits: DistanceLimits) -> None:
        self.z = graph.z
        self.limits = limits
        size = len(graph)
        ones = np.ones(graph.edge_index.shape[1])
        hops = shortest_path(csr_array((ones, graph.edge_index), (size, size)))
        self.in_sight = hops <= limits.hops  # `[atoms, atoms]`

        self.atom_pairs = np.triu_indices(size, 1)
        self.is_edge = hops[self.atom_pairs] == 1
        # Two distances are of one kind if they have the same elements and the same hops.
        first, second = self.atom_pairs
        lighter, heavier = np.sort([graph.z[first], graph.z[second]], axis=0)
        kinds = numbered((lighter * 1000 + heavier) * 1000 + hops[self.atom_pairs].clip(max=999))
        self.kinds = kinds[self.in_sight[self.atom_pairs]]

    def measure(self, pos: Array) -> tuple[Array, Array]:
        """Measure copies of the graph, with the positions `[copies, atoms, 3]` in Å.

        Returns:
            By how much each limit is broken, `[copies, limits]`, and the profile
            `[copies, values]`, both in Å. The profile has the distances in sight, and each atom's
            norm of them. It is sorted, so that it does not depend on how the atoms are numbered.
        """
        table = lengths(pos[:, :, None] - pos[:, None])
        distances = table[:, *self.atom_pairs]

        shortest = np.where(self.is_edge, CLOSEST, max(CLOSEST, self.limits.shortest_non_edge))
        too_short = shortest + SLACK - distances
        too_long = distances[:, self.is_edge] - self.limits.longest_edge + SLACK
        excess = np.hstack([too_short, too_long]).clip(min=0)

        by_pair = _sorted_by_kind(distances[:, self.in_sight[self.atom_pairs]], self.kinds)
        norms = np.sqrt((table**2 * self.in_sight).sum(axis=2))
        by_atom = _sorted_by_kind(norms, self.z)
        return excess, np.hstack([by_pair, by_atom])


def is_feasible(start: Start, limits: DistanceLimits) -> bool:
    """Whether both graphs of a start keep the limits, and differ enough."""
    profiles = []
    for graph in (start.first.graph, start.second.graph):
        excess, profile = Distances(graph, limits).measure(graph.pos[None])
        if excess.any():
            return False
        profiles.append(profile)
    if not start.alike:
        return True
    return bool(lengths(profiles[0] - profiles[1]) >= GAP)


def optimised(
    start: Start, embed: Embed, limits: DistanceLimits, rng: np.random.Generator, noise: float = 0.0
) -> Pair | None:
    """Move the atoms of both graphs until their outputs are equal.

    Args:
        start: The two graphs, with the moves that each may make.
        embed: The model.
        limits: What their distances must keep to.
        rng: For the shaken copies that set the scale.
        noise: The relative change of the outputs under a rotation, below which no two can agree.

    Returns:
        The pair, or None where the optimisation stalls.
    """
    aim = max(EQUAL, noise / 10)
    problem = _Problem(start, embed, limits, rng)
    x = np.zeros(problem.size)
    residual = float(lengths(problem.residuals(x)))
    for _ in range(STAGES):
        if problem.difference(x) < aim or not np.isfinite(problem.residuals(x)).all():
            break
        residual_before = residual
        x, residual = _stage(problem, x)
        if residual > residual_before / PROGRESS:
            break
    if problem.difference(x) < NEAR_ENOUGH * aim:
        return problem.pair(x)
    return None


def _stage(problem: "_Problem", x: Array) -> tuple[Array, float]:
    """A few steps from `x`. Returns where they end, and the norm of the residuals there."""
    fit = least_squares(
        lambda step: problem.residuals(x + step),
        np.zeros_like(x),
        lambda step: problem.jacobian(x + step),
        max_nfev=STEPS_A_STAGE,
        ftol=1e-3,
        xtol=None,
        gtol=None,
    )
    return x + fit.x, float(lengths(fit.fun))


class _Problem:
    """The residuals are the scaled difference of the outputs, and a penalty for each limit.

    The unknowns `x` say how far each move is made: first those of the first graph, and then those
    of the second.
    """

    def __init__(
        self, start: Start, embed: Embed, limits: DistanceLimits, rng: np.random.Generator
    ) -> None:
        self.first = start.first
        self.second = start.second
        self.alike = start.alike
        self.embed = embed
        self.first_distances = Distances(self.first.graph, limits)
        self.second_distances = Distances(self.second.graph, limits)
        self.first_size = len(self.first.moves)
        self.size = self.first_size + len(self.second.moves)

        samples = []
        for shape in (self.first, self.second):
            samples += [shape.shaken(SAMPLE_SHAKE, rng).graph for _ in range(SAMPLES)]
        outputs = np.nan_to_num(embed(samples))
        variation = lengths(outputs.std(axis=0))
        self.scale = max(variation, 1e-9 * np.abs(outputs).max(), 1e-100)  # never zero

    def pair(self, x: Array) -> Pair:
        of_first, of_second = np.split(x, [self.first_size])
        return Pair((self.first.moved(of_first), self.second.moved(of_second)))

    def difference(self, x: Array) -> float:
        """Between the two outputs, relative. NaN if the first is zero."""
        first, second = self.embed(self.pair(x).graphs)
        return float(lengths(first - second) / (lengths(first) or np.nan))

    def residuals(self, x: Array) -> Array:
        of_first, of_second = np.split(x, [self.first_size])
        [residuals] = self._residuals_of_copies(of_first[None], of_second[None], [0], [0])
        return residuals

    def jacobian(self, x: Array) -> Array:
        """`[residuals, unknowns]`. Each graph is evaluated as it is, and once for each own move."""
        of_first, of_second = np.split(x, [self.first_size])
        # Row 0 has copy 0 of both graphs. Each further row has one nudged copy, and one copy 0.
        rows = np.arange(self.size + 1)
        first_index = np.where(rows <= self.first_size, rows, 0)
        second_index = (rows - self.first_size).clip(min=0)
        residuals = self._residuals_of_copies(
            _nudged(of_first), _nudged(of_second), first_index, second_index
        )
        return np.nan_to_num(residuals[1:] - residuals[0]).T / STEP

    def _residuals_of_copies(
        self,
        of_first: Array,
        of_second: Array,
        first_index: Array | list[int],
        second_index: Array | list[int],
    ) -> Array:
        """The residuals `[rows, residuals]` of several pairings, from one batch.

        Args:
            of_first: The copies of the first graph, as `[copies, moves]`.
            of_second: The same for the second graph.
            first_index: `[rows]`, the copy of the first graph in each pairing.
            second_index: The same for the second graph.
        """
        graphs = [self.first.moved(mixture) for mixture in of_first]
        graphs += [self.second.moved(mixture) for mixture in of_second]
        first_outputs, second_outputs = np.split(self.embed(graphs), [len(of_first)])
        difference = (first_outputs[first_index] - second_outputs[second_index]) / self.scale

        first_pos = self.first.positions(of_first)
        second_pos = self.second.positions(of_second)
        first_excess, first_profile = self.first_distances.measure(first_pos)
        second_excess, second_profile = self.second_distances.measure(second_pos)
        if self.first_size == 0:  # the user's structure is as it is
            first_excess = np.zeros_like(first_excess)
        excesses = [first_excess[first_index], second_excess[second_index]]
        if self.alike:  # or the easiest way to equal outputs would be two equal graphs
            gap = lengths(first_profile[first_index] - second_profile[second_index])
            excesses.append((GAP - gap).clip(min=0)[:, None])
        return np.hstack([difference, PENALTY * np.hstack(excesses)])


def _nudged(mixture: Array) -> Array:
    """`[1 + moves, moves]`: the mixture as it is, and then with each entry raised by `STEP`."""
    return mixture + STEP * np.eye(len(mixture) + 1, len(mixture), -1)


def _sorted_by_kind(values: Array, kinds: Array) -> Array:
    """Sort each row by kind, and within a kind by value. The values are far below 1000."""
    return np.take_along_axis(values, np.argsort(1e3 * kinds + values), axis=1)
