"""How much of the forces no potential can fit: noise, and pulls from beyond every cutoff.

DFT codes remove the net force, so that shows no noise. Two other things do:

- The forces of any potential exert no torque on a molecule.
- What a fit lacks is a part of the energy, which pushes neighbours in opposite directions. So their
  misses along the bond are anticorrelated, by 0.2 to 0.4. Those from noise are unrelated.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from app.geometry.graph import Array, Graph, lengths
from app.limits.ladder import Ladder, Misses
from app.limits.result import Noise
from app.limits.sample import Sample

NEIGHBOURS = 1.3  # times the usual distance to the nearest atom
UNRELATED = 0.06  # a correlation of neighbours' misses, beyond that from a net force of zero
FEWEST_PAIRS = 1_000  # of neighbours, which give a correlation to about half of that
FEWEST_ATOMS = 8  # of a frame; in a smaller one, a net force of zero relates all misses
MOST_OF_THE_ERROR = 0.7  # of the best fit's RMSE, which is half its square


def noise_in(ladder: Ladder, best: Misses) -> Noise:
    """An estimate where the forces show their noise, and else the error of the `best` fit."""
    error = ladder.forces_rmse(best)
    if error is None:
        return Noise(None, None)
    from_torques = _noise_from_torques(ladder.sample)
    if from_torques > MOST_OF_THE_ERROR * error:
        return Noise(min(from_torques, error), "torque")
    missed_forces = ladder.missed_forces(best)
    if _are_unrelated(ladder.sample, missed_forces):
        usual_square = np.median([np.mean(misses**2) for misses in missed_forces if len(misses)])
        return Noise(min(float(np.sqrt(usual_square)), error), "unrelated misses")
    return Noise(error, None)


def force_between_pieces(sample: Sample) -> float:
    """The RMSE that is left where the longest cutoff leaves a frame in pieces, in eV/Å.

    No model with that cutoff puts a net force on a piece, so at best each atom misses by its share.
    """
    squares = 0.0
    for frame, graph in zip(sample.frames, sample.graphs, strict=True):
        forces = frame.labels.known_forces
        adjacency = coo_array((np.ones(len(graph.shift)), graph.edge_index), (len(graph),) * 2)
        count, piece = connected_components(adjacency, directed=False)
        if count > 1 and forces is not None and np.isfinite(forces).all():
            on_pieces = np.column_stack([np.bincount(piece, column) for column in forces.T])
            squares += float((lengths(on_pieces) ** 2 / np.bincount(piece)).sum())
    return float(np.sqrt(squares / (3 * sample.sizes.sum())))


def _noise_from_torques(sample: Sample) -> float:
    """Noise has the same size along a rigid rotation as along any other motion."""
    squares = []
    for frame in sample.frames:
        forces = frame.labels.known_forces
        if forces is not None and np.isfinite(forces).all() and not frame.graph.periodic:
            arms = frame.graph.pos - frame.graph.pos.mean(axis=0)
            rotations = np.cross(np.eye(3)[:, None], arms).reshape(3, -1)
            _, sizes, motions = np.linalg.svd(rotations, full_matrices=False)
            squares += list((motions[sizes > 1e-3] @ forces.ravel()) ** 2)
    is_of_most_frames = len(squares) > len(sample.frames)
    return float(np.sqrt(np.mean(squares))) if is_of_most_frames else 0.0


def _are_unrelated(sample: Sample, missed_forces: list[Array]) -> bool:
    """Both along the bonds and across them. Each frame has the same weight."""
    reach = NEIGHBOURS * float(np.quantile(sample.nearest, 0.9))
    products = [np.empty((0, 2))]
    for graph, chosen, misses in zip(sample.graphs, sample.chosen, missed_forces, strict=True):
        if len(graph) >= FEWEST_ATOMS and misses.any():
            on_atoms = np.full((len(graph), 3), np.nan)
            on_atoms[chosen] = misses / np.sqrt(np.mean(misses**2))
            from_zero_net_force = -1 / (len(graph) - 1)
            products.append(_neighbours_products(graph, on_atoms, reach) - from_zero_net_force)
    pairs = np.concatenate(products)
    return len(pairs) >= FEWEST_PAIRS and bool((np.abs(pairs.mean(axis=0)) < UNRELATED).all())


def _neighbours_products(graph: Graph, misses: Array, reach: float) -> Array:
    """`[pairs, 2]`: the product of two neighbours' misses along their bond, and across it."""
    start, end = graph.edge_index
    is_known = np.isfinite(misses[:, 0])
    kept = (start < end) & is_known[start] & is_known[end] & (graph.edge_lengths() < reach)
    vectors = graph.edge_vectors()[kept]
    direction = vectors / lengths(vectors)[:, None]
    first = misses[start[kept]]
    second = misses[end[kept]]
    along = (first * direction).sum(axis=1) * (second * direction).sum(axis=1)
    across = ((first * second).sum(axis=1) - along) / 2
    return np.column_stack([along, across])
