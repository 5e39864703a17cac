"""Whether an equivariant readout turns with the graph, whatever the layout of its tensors."""

import numpy as np

from app.geometry.graph import Array, lengths
from app.geometry.motion import MIRROR, displaced, random_copy, random_rotation, rotated
from app.subjects.network import Function
from app.subjects.probes import generic_graphs

GRAPHS = 12
ORTHOGONAL = 1e-12


def readout_error(function: Function, group: str, is_exact: bool) -> float:
    """How far f(R·graph) is from f(graph) D, for the best matrix D that serves all graphs.

    In the usual layouts D is orthogonal, which a few graphs show. Any other D is so free that it
    takes more graphs than there are outputs, and only float64 (`is_exact`) makes that worthwhile.
    """
    before, after = _turned(function, group, GRAPHS)
    if not np.isfinite([before, after]).all():
        return np.nan
    products = before @ before.T
    error = np.abs(after @ after.T - products).max() / np.abs(products).max()
    if error < ORTHOGONAL or not is_exact:
        return error
    before, after = _turned(function, group, 2 * before.shape[1] + GRAPHS)
    fitted = before @ np.linalg.lstsq(before, after, rcond=1e-14)[0]
    return lengths(after - fitted).max() / lengths(before).max()


def _turned(function: Function, group: str, count: int) -> tuple[Array, Array]:
    rng, shape = np.random.default_rng(0), generic_graphs()[0]
    turn = random_rotation(rng) @ (MIRROR if group == "O3" else np.eye(3))
    shapes = (displaced(shape, rng.normal(scale=0.2, size=shape.pos.shape)) for _ in range(count))
    graphs = [rotated(graph, random_rotation(rng)) for graph in shapes]
    moved = [random_copy(rotated(graph, turn), rng, rotate=False) for graph in graphs]
    return function(graphs), function(moved)
