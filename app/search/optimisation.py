"""Least squares over both graphs' coordinates, until the model's outputs on them agree.

The Jacobian comes from finite differences, in one batch, so the model's own gradients play no part.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from app.geometry.graph import Array, Graph, Pair, lengths
from app.geometry.neighbours import CLOSEST
from app.oracle.colours.hashing import numbered
from app.search.starts import Shape, Start

GAP = 0.25  # Å by which the sorted distances of the two graphs must differ
SLACK = 0.03  # Å by which distances keep clear of their limits
STEP = 1e-7  # Å, of the finite differences
SAMPLES = 4  # shaken copies of each graph, which set the scale of the outputs
EQUAL = 2e-15  # relative
STAGES, STEPS_A_STAGE, PROGRESS = 8, 10, 10  # a stage must cut the residual by this factor

Embed = Callable[[Sequence[Graph]], Array]


@dataclass(frozen=True)
class Limits:
    hops: float  # atoms that are further apart in the graph cannot tell the two from each other
    longest_edge: float  # Å
    closest_strangers: float = 0.0  # Å, between atoms without an edge


class Geometry:
    """The distances that must keep their limits, and those that must differ between two graphs."""

    def __init__(self, graph: Graph, limits: Limits) -> None:
        adjacency = csr_array(
            (np.ones(graph.edge_index.shape[1]), graph.edge_index), (len(graph),) * 2
        )
        hops, self.z, self.limits = shortest_path(adjacency), graph.z, limits
        self.pairs = one, other = np.triu_indices(len(graph), 1)
        self.in_sight, self.is_edge = hops <= limits.hops, hops[self.pairs] == 1
        types = np.sort([graph.z[one], graph.z[other]], axis=0)
        kinds = numbered((types[0] * 1000 + types[1]) * 1000 + hops[self.pairs].clip(max=999))
        self.kinds = kinds[self.in_sight[self.pairs]]

    def measure(self, pos: Array) -> tuple[Array, Array]:
        """How far the positions `[copies, nodes, 3]` break the limits, and their profile."""
        table = lengths(pos[:, :, None] - pos[:, None])
        distances = table[:, *self.pairs]
        too_long = distances[:, self.is_edge] - self.limits.longest_edge + SLACK
        least = np.where(self.is_edge, CLOSEST, max(CLOSEST, self.limits.closest_strangers))
        excess = np.hstack([least + SLACK - distances, too_long]).clip(min=0)
        seen = _sorted_by_kind(distances[:, self.in_sight[self.pairs]], self.kinds)
        by_node = _sorted_by_kind(np.sqrt((table**2 * self.in_sight).sum(axis=2)), self.z)
        return excess, np.hstack([seen, by_node])


def is_feasible(start: Start, limits: Limits) -> bool:
    graphs = start.first.graph, start.second.graph
    (one, a), (other, b) = (Geometry(g, limits).measure(g.pos[None]) for g in graphs)
    return not (one.any() or other.any() or (start.alike and lengths(a - b) < GAP))


def optimised(
    start: Start, embed: Embed, limits: Limits, rng: np.random.Generator, noise: float = 0.0
) -> Pair | None:
    """A pair with equal outputs near the start, or None where the optimisation stalls.

    `noise` is the relative change of the outputs under a rotation, below which no two can agree.
    """
    equal = max(EQUAL, noise / 10)
    problem = _Problem(start, embed, limits, rng)
    x, residual = np.zeros(problem.size), problem.first_residual
    for _ in range(STAGES):
        if problem.difference(x) < equal or not np.isfinite(problem.residuals(x)).all():
            break
        fit = least_squares(
            lambda step, x=x: problem.residuals(x + step),
            np.zeros_like(x),
            lambda step, x=x: problem.jacobian(x + step),
            max_nfev=STEPS_A_STAGE,
            **{"ftol": 1e-3, "xtol": None, "gtol": None},
        )
        x, before, residual = x + fit.x, residual, float(lengths(fit.fun))
        if residual > before / PROGRESS:
            break
    return problem.pair(x) if problem.difference(x) < 100 * equal else None


class _Problem:
    """The residuals are the scaled difference of the outputs, and a hinge for each limit."""

    def __init__(
        self, start: Start, embed: Embed, limits: Limits, rng: np.random.Generator
    ) -> None:
        self.shapes, self.alike, self.embed = (start.first, start.second), start.alike, embed
        self.geometries = [Geometry(shape.graph, limits) for shape in self.shapes]
        self.split, self.size = (
            len(start.first.moves),
            len(start.first.moves) + len(start.second.moves),
        )
        shaken = [shape.shaken(0.2, rng).graph for shape in self.shapes for _ in range(SAMPLES)]
        outputs = np.nan_to_num(embed(shaken))
        self.scale = max(lengths(outputs.std(axis=0)), 1e-9 * np.abs(outputs).max(), 1e-100)
        self.first_residual = float(lengths(self.residuals(np.zeros(self.size))))

    def pair(self, x: Array) -> Pair:
        first, second = map(_placed, self.shapes, np.split(x, [self.split]))
        return Pair((first, second))

    def difference(self, x: Array) -> float:
        a, b = self.embed(self.pair(x).graphs)
        return float(lengths(a - b) / (lengths(a) or np.nan))

    def residuals(self, x: Array) -> Array:
        return self._rows([part[None] for part in np.split(x, [self.split])], [0], [0])[0]

    def jacobian(self, x: Array) -> Array:
        """Each graph is evaluated once as it is, and once for each of its own moves."""
        parts = np.split(x, [self.split])
        nudged = [part + STEP * np.eye(len(part) + 1, len(part), -1) for part in parts]
        moves = np.arange(self.size + 1)
        rows = self._rows(nudged, moves * (moves <= self.split), (moves - self.split).clip(min=0))
        return np.nan_to_num(rows[1:] - rows[0]).T / STEP

    def _rows(
        self, mixtures: list[Array], left: Array | list[int], right: Array | list[int]
    ) -> Array:
        """The residuals of the first graph's copies `left`, each against its partner in `right`."""
        sides = list(zip(self.shapes, self.geometries, mixtures, strict=True))
        graphs = [_placed(shape, one) for shape, _, own in sides for one in own]
        a, b = np.split(self.embed(graphs), [len(mixtures[0])])
        (excess_a, profile_a), (excess_b, profile_b) = (
            geometry.measure(shape.positions(own)) for shape, geometry, own in sides
        )
        hinges = [excess_a[left] * bool(self.split), excess_b[right]]  # a fixed graph is as it is
        if self.alike:
            hinges.append((GAP - lengths(profile_a[left] - profile_b[right])).clip(min=0)[:, None])
        return np.hstack([(a[left] - b[right]) / self.scale, 10 * np.hstack(hinges)])


def _placed(shape: Shape, mixture: Array) -> Graph:
    return replace(shape.graph, pos=shape.positions(mixture))


def _sorted_by_kind(values: Array, kinds: Array) -> Array:
    return np.take_along_axis(values, np.argsort(1e3 * kinds + values), axis=1)
