"""Whether an equivariant readout rotates with the graph, whatever the layout of its tensors."""

import numpy as np

from app.geometry.graph import Array, lengths
from app.geometry.motion import MIRROR, displaced, random_copy, random_rotation, rotated
from app.subjects.network import Function
from app.subjects.probes import generic_graphs

GRAPHS = 12  # whose 66 scalar products leave no room for chance
ORTHOGONAL = 1e-12  # relative; a change of those products that is only the rounding of float64


def readout_error(function: Function, group: str, is_exact: bool) -> float:
    """Measure how far f(R·graph) is from f(graph) D, for the best matrix D that serves all graphs.

    In the usual layouts D is orthogonal, and so keeps the scalar products of the outputs, which a
    few graphs show. Any other D is so free that it takes more graphs than there are outputs.

    Args:
        function: The network f.
        group: Under `"O3"`, R includes a reflection.
        is_exact: Whether f runs in float64. Only then is a general D worth fitting.

    Returns:
        The relative error, or NaN if an output is not finite.
    """
    before, after = _before_and_after_rotation(function, group, GRAPHS)
    if not np.isfinite([before, after]).all():
        return np.nan
    products = before @ before.T
    error = np.abs(after @ after.T - products).max() / np.abs(products).max()
    if error < ORTHOGONAL or not is_exact:
        return error

    width = before.shape[1]
    before, after = _before_and_after_rotation(function, group, 2 * width + GRAPHS)
    best_matrix = np.linalg.lstsq(before, after, rcond=1e-14)[0]
    return lengths(after - before @ best_matrix).max() / lengths(before).max()


def _before_and_after_rotation(function: Function, group: str, count: int) -> tuple[Array, Array]:
    """The outputs `[count, width]` on random graphs, and on all of them under one rotation."""
    rng = np.random.default_rng(0)
    rotation = random_rotation(rng)
    if group == "O3":
        rotation = rotation @ MIRROR
    template = generic_graphs()[0]
    graphs = []
    for _ in range(count):
        shaken = displaced(template, rng.normal(scale=0.2, size=template.pos.shape))
        graphs.append(rotated(shaken, random_rotation(rng)))
    moved = [random_copy(rotated(graph, rotation), rng, rotate=False) for graph in graphs]
    return function(graphs), function(moved)
