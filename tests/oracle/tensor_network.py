"""GWL(L) by brute force: a random network that does form the Cartesian tensors up to rank L.

A node writes its star in every frame that the star's own vectors span, applies a random function,
turns the outputs back and averages them. That is a generic equivariant function of the star. On a
straight star the function is a polynomial in the turn, so evenly spaced turns average it exactly.
"""

from itertools import pairwise, permutations

import numpy as np

from app.geometry.motion import random_copy

SCALARS, HIDDEN, DEGREE = 4, 12, 6


def frames(vectors, order, group):
    """`[frames, 3, 3]`, with the axes as columns."""
    units = [v / np.linalg.norm(v) for v in vectors if np.linalg.norm(v) > 1e-6]
    if not units:
        return np.eye(3)[None]
    pairs = np.reshape(list(permutations(units, 2)), (-1, 2, 3))
    pairs = list(pairs[np.linalg.norm(np.cross(pairs[:, 0], pairs[:, 1]), axis=1) > 1e-4])
    if not pairs:
        count = (DEGREE + 1) * order + 1
        for a in units:
            x, y = np.linalg.svd(a[None])[2][1:]
            turns = 2 * np.pi * np.arange(count) / count
            pairs += [(a, np.cos(turn) * x + np.sin(turn) * y) for turn in turns]
    a, b = np.swapaxes(pairs, 0, 1)
    normal = np.cross(a, b)
    normal /= np.linalg.norm(normal, axis=1, keepdims=True)
    hands = (1, -1) if group == "O3" else (1,)
    return np.vstack([np.stack([a, np.cross(normal, a), hand * normal], axis=2) for hand in hands])


def representation(frames, order):
    """How each frame turns the tensors of every rank, and then the pseudotensors."""
    powers = [np.ones((len(frames), 1, 1))]
    for rank in range(1, order + 1):
        kronecker = np.einsum("fab,fcd->facbd", powers[-1], frames)
        powers.append(kronecker.reshape(-1, 3**rank, 3**rank))
    signs = np.linalg.det(frames)[:, None, None]
    blocks = powers + [signs * power for power in powers] if order else powers
    ends = np.cumsum([0] + [block.shape[1] for block in blocks])
    matrices = np.zeros((len(frames), ends[-1], ends[-1]))
    for block, (start, end) in zip(blocks, pairwise(ends), strict=True):
        matrices[:, start:end, start:end] = block
    return matrices


def outputs(graph, order, group, iterations):
    """The sum of the nodes' scalars after each iteration. Every graph gets the same weights."""
    rng, (centre, neighbour) = np.random.default_rng(0), graph.edge_index
    size, v, stars = representation(np.eye(3)[None], order).shape[1], graph.vectors_or_zeros(), []
    for i in range(len(graph)):
        js = np.append(i, neighbour[centre == i])
        arms = np.vstack([np.zeros(3), graph.edge_vectors()[centre == i]])
        own = frames([*arms, *v[js]], order, group)
        turns = representation(own, order)
        stars.append((js, np.concatenate([arms @ own, v[js] @ own], axis=2), turns))
    s, tensors = np.sin(np.outer(graph.z, rng.normal(size=SCALARS))), np.zeros((len(graph), size))
    for _ in range(iterations + 1):
        yield s.sum(axis=0)
        shapes = (SCALARS, HIDDEN), (6, HIDDEN), (size, HIDDEN), (DEGREE * HIDDEN, SCALARS + size)
        of_colour, of_place, of_tensor, to_output = (rng.normal(size=shape) for shape in shapes)
        results, to_output = [], to_output / np.sqrt(HIDDEN)
        for js, places, turns in stars:
            weight = np.sin(s[js] @ of_colour + places @ of_place)
            u = (weight * (1 + tensors[js] @ turns @ of_tensor) / 1.5).mean(axis=1)
            out = np.hstack([u**power for power in range(1, DEGREE + 1)]) @ to_output
            back = np.einsum("fab,fb->a", turns, out[:, SCALARS:]) / len(turns)
            results.append((out[:, :SCALARS].mean(axis=0), back / np.sqrt(1 + back @ back)))
        s, tensors = (
            np.sin(s + np.array([r[0] for r in results])),
            np.array([r[1] for r in results]),
        )


def verdict(pair, order, group, iterations):
    """Moved copies of the graphs show how far rounding has grown."""
    copies = [random_copy(graph, np.random.default_rng(0)) for graph in pair.graphs]
    runs = (outputs(graph, order, group, iterations) for graph in (*pair.graphs, *copies))
    for t, (a, b, a_again, b_again) in enumerate(zip(*runs, strict=True)):
        rounding = max(np.abs(a - a_again).max(), np.abs(b - b_again).max(), 1e-14)
        if np.abs(a - b).max() > 300 * rounding:
            return t
    return None
