"""Random lattice graphs, where ties, symmetry and coincident nodes are common."""

from dataclasses import replace
from itertools import pairwise, permutations, product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.geometry.graph import Graph, Pair
from app.geometry.motion import GROUPS, displaced, random_copy
from app.oracle.verdicts import judge
from tests.oracle import brute_force

CUBIC = [
    np.eye(3, dtype=int)[list(order)] * signs
    for order in permutations(range(3))
    for signs in product((1, -1), repeat=3)
]
STRENGTH = ["wl", "igwl_2", "igwl_3", "igwl_4", "igwl", "gwl"]
seeds = st.integers(0, 2**32)
groups = st.sampled_from(GROUPS)


def lattice_pair(seed):
    """A random tree, and the same with one branch rotated, so that weak tests often tie."""
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 7)
    parents = [rng.integers(max(0, child - 2), child) for child in range(1, size)]
    steps = rng.integers(-1, 2, (size - 1, 3)) * [1, 1, rng.integers(2)]  # half the trees are flat
    steps[~steps.any(axis=1)] = [1, 0, 0]
    hinge = rng.integers(size - 1)  # the edge at which the branch begins
    pos = np.zeros((size, 3), int)
    in_branch = np.zeros(size, bool)
    for child, (parent, step) in enumerate(zip(parents, steps, strict=True), start=1):
        pos[child] = pos[parent] + step
        in_branch[child] = in_branch[parent] or child == hinge + 1

    motions = CUBIC
    if rng.random() < 0.7:
        motions = [motion for motion in CUBIC if (motion @ steps[hinge] == steps[hinge]).all()]
    motion = motions[rng.integers(len(motions))]
    pivot = pos[parents[hinge]]
    moved_pos = np.where(in_branch[:, None], (pos - pivot) @ motion.T + pivot, pos)

    edges = [(parent, child + 1) for child, parent in enumerate(parents) if rng.random() < 0.9]
    moved_edges = list(edges)
    if rng.random() < 0.2:
        edges.append(rng.choice(size, 2, replace=False))
        moved_edges.append(rng.choice(size, 2, replace=False))
    z = np.ones(size)
    if rng.random() < 0.3:
        z = rng.integers(1, 3, size)
    vectors = rng.integers(-1, 2, (size, 3)) * (rng.random((size, 1)) < 0.4)
    moved_vectors = np.where(in_branch[:, None], vectors @ motion.T, vectors)
    if rng.random() >= 0.25:
        vectors = None
        moved_vectors = None
    first = Graph.from_arrays(z, pos, edges, vectors)
    second = Graph.from_arrays(z, moved_pos, moved_edges, moved_vectors)
    return Pair((first, second))


def disturbed(pair, seed, noise):
    """The pair after a random motion and relabelling, with up to `noise` Å on each coordinate."""
    rng = np.random.default_rng(seed)
    graphs = []
    for graph in pair.graphs:
        copy = random_copy(graph, rng)
        graphs.append(displaced(copy, rng.uniform(-noise, noise, copy.pos.shape)))
    return replace(pair, graphs=tuple(graphs))


def comparable(verdicts):
    """The verdicts with infinity for never."""
    iterations = dict(verdicts)
    for key, verdict in verdicts.items():
        if verdict is None:
            iterations[key] = np.inf
    return iterations


@given(seeds, groups)
def test_the_oracle_agrees_with_brute_force_after_any_motion(seed, group):
    pair = lattice_pair(seed)
    assert judge(disturbed(pair, seed, 0), group).as_dict() == brute_force.verdicts(pair, group)


@given(seeds, groups)
def test_noise_well_under_the_tolerance_changes_no_verdict(seed, group):
    pair = replace(lattice_pair(seed), tolerance=1e-3)
    assert judge(disturbed(pair, seed, 1e-4), group).as_dict() == brute_force.verdicts(pair, group)


@given(seeds, groups, st.sampled_from([1e-6, 0.005, 0.01, 0.02, 0.3]))
def test_a_stronger_test_never_separates_later_at_any_tolerance(seed, group, tolerance):
    pair = replace(disturbed(lattice_pair(seed), seed, 0.01), tolerance=tolerance)
    verdicts = comparable(judge(pair, group).iterations)
    for weak, strong in pairwise(STRENGTH):
        assert verdicts[strong] <= verdicts[weak]
    assert verdicts["gwl"] <= verdicts.get("directional", np.inf)
    # The order alone would also hold if no test ever separated anything.
    assert verdicts["wl"] == comparable(brute_force.verdicts(lattice_pair(seed), group))["wl"]
    if tolerance == 1e-6 and pair.graphs[0].edge_index.size:
        assert verdicts["igwl_2"] <= 1  # the noise has changed the lengths


def test_the_random_pairs_reach_the_hard_cases():
    cases = [judge(lattice_pair(seed), "SO3").as_dict() for seed in range(150)]
    assert sum(case["igwl"] is None and case["gwl"] is not None for case in cases) >= 5
    assert sum(case["igwl_2"] is None and case["igwl_3"] is not None for case in cases) >= 5
    assert sum(case["gwl"] is None and not case["isomorphic"] for case in cases) >= 2
