"""GWL(L) by brute force: a random network that does form the Cartesian tensors up to rank L.

A node expresses its first neighbour shell in every frame that the shell's vectors span, applies a
random function, rotates the outputs back and averages them. That is a generic equivariant function
of the shell. On a straight shell the function is a polynomial in the rotation about its axis, so
evenly spaced angles average it exactly.
"""

from itertools import pairwise, permutations

import numpy as np

from app.geometry.motion import random_copy

SCALARS = 4  # of a node
HIDDEN = 12  # channels of the random function
DEGREE = 6  # of its polynomial
ABOVE_ROUNDING = 300  # times the difference between copies, from which two outputs differ


def spanned_frames(vectors, order, group):
    """`[frames, 3, 3]`, with the axes as columns."""
    units = [v / np.linalg.norm(v) for v in vectors if np.linalg.norm(v) > 1e-6]
    if not units:
        return np.eye(3)[None]
    pairs = np.reshape(list(permutations(units, 2)), (-1, 2, 3))
    spans_a_plane = np.linalg.norm(np.cross(pairs[:, 0], pairs[:, 1]), axis=1) > 1e-4
    pairs = list(pairs[spans_a_plane])
    if not pairs:
        count = (DEGREE + 1) * order + 1
        for axis in units:
            x, y = np.linalg.svd(axis[None]).Vh[1:]
            for angle in 2 * np.pi * np.arange(count) / count:
                pairs.append((axis, np.cos(angle) * x + np.sin(angle) * y))

    first, second = np.swapaxes(pairs, 0, 1)
    normal = np.cross(first, second)
    normal /= np.linalg.norm(normal, axis=1, keepdims=True)
    right_handed = np.stack([first, np.cross(normal, first), normal], axis=2)
    if group == "SO3":
        return right_handed
    return np.vstack([right_handed, right_handed * [1, 1, -1]])


def representation(frames, order):
    """How each frame rotates the tensors of every rank, and then the pseudotensors."""
    blocks = [np.ones((len(frames), 1, 1))]
    for rank in range(1, order + 1):
        kronecker = np.einsum("fab,fcd->facbd", blocks[-1], frames)
        blocks.append(kronecker.reshape(-1, 3**rank, 3**rank))
    if order > 0:
        signs = np.linalg.det(frames)[:, None, None]
        blocks += [signs * block for block in blocks]
    ends = np.cumsum([0] + [block.shape[1] for block in blocks])
    matrices = np.zeros((len(frames), ends[-1], ends[-1]))
    for block, (start, end) in zip(blocks, pairwise(ends), strict=True):
        matrices[:, start:end, start:end] = block
    return matrices


def shells(graph, order, group):
    """For each node: its shell's nodes, their coordinates in each frame, and the representation."""
    centre, neighbour = graph.edge_index
    for node in range(len(graph)):
        nodes = np.append(node, neighbour[centre == node])
        arms = np.vstack([np.zeros(3), graph.edge_vectors()[centre == node]])
        vectors = graph.vectors_or_zeros()[nodes]
        frames = spanned_frames([*arms, *vectors], order, group)
        coordinates = np.concatenate([arms @ frames, vectors @ frames], axis=2)
        yield nodes, coordinates, representation(frames, order)


def outputs(graph, order, group, iterations):
    """The sum of the nodes' scalars after each iteration. Every graph gets the same weights."""
    rng = np.random.default_rng(0)
    components = representation(np.eye(3)[None], order).shape[1]
    all_shells = list(shells(graph, order, group))
    scalars = np.sin(np.outer(graph.z, rng.normal(size=SCALARS)))
    tensors = np.zeros((len(graph), components))
    for _ in range(iterations + 1):
        yield scalars.sum(axis=0)
        of_scalars = rng.normal(size=(SCALARS, HIDDEN))
        of_coordinates = rng.normal(size=(6, HIDDEN))
        of_tensors = rng.normal(size=(components, HIDDEN))
        to_output = rng.normal(size=(DEGREE * HIDDEN, SCALARS + components)) / np.sqrt(HIDDEN)

        scalar_updates = []
        new_tensors = []
        for nodes, coordinates, rotations in all_shells:
            weights = np.sin(scalars[nodes] @ of_scalars + coordinates @ of_coordinates)
            hidden = (weights * (1 + tensors[nodes] @ rotations @ of_tensors) / 1.5).mean(axis=1)
            output = np.hstack([hidden**power for power in range(1, DEGREE + 1)]) @ to_output
            scalar_updates.append(output[:, :SCALARS].mean(axis=0))
            tensor = np.einsum("fab,fb->a", rotations, output[:, SCALARS:]) / len(rotations)
            new_tensors.append(tensor / np.sqrt(1 + tensor @ tensor))
        scalars = np.sin(scalars + np.array(scalar_updates))
        tensors = np.array(new_tensors)


def verdict(pair, order, group, iterations):
    """The first iteration at which the outputs differ by more than those of moved copies."""
    copies = [random_copy(graph, np.random.default_rng(0)) for graph in pair.graphs]
    runs = [outputs(graph, order, group, iterations) for graph in (*pair.graphs, *copies)]
    for iteration, (a, b, a_again, b_again) in enumerate(zip(*runs, strict=True)):
        rounding = max(np.abs(a - a_again).max(), np.abs(b - b_again).max(), 1e-14)
        if np.abs(a - b).max() > ABOVE_ROUNDING * rounding:
            return iteration
    return None
