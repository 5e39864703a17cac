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
seeds, groups = st.integers(0, 2**32), st.sampled_from(GROUPS)


def lattice_pair(seed):
    """A random tree with one branch turned about its joint, so that weak tests often tie."""
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 7)
    parents = [rng.integers(max(0, i - 2), i) for i in range(1, size)]
    steps = rng.integers(-1, 2, (size - 1, 3)) * [1, 1, rng.integers(2)]
    steps[~steps.any(axis=1)] = [1, 0, 0]
    pos, branch, joint = np.zeros((size, 3), int), np.zeros(size, bool), rng.integers(size - 1)
    for child, (parent, step) in enumerate(zip(parents, steps, strict=True), start=1):
        pos[child] = pos[parent] + step
        branch[child] = branch[parent] or child == joint + 1
    keeps_joint = [m for m in CUBIC if (m @ steps[joint] == steps[joint]).all()]
    turns = keeps_joint if rng.random() < 0.7 else CUBIC
    turn, pivot = turns[rng.integers(len(turns))], pos[parents[joint]]
    turned = np.where(branch[:, None], (pos - pivot) @ turn.T + pivot, pos)

    edges = [(parent, child + 1) for child, parent in enumerate(parents) if rng.random() < 0.9]
    extra = [[rng.choice(size, 2, replace=False)] for _ in "ab"] if rng.random() < 0.2 else [[], []]
    z = rng.integers(1, 3, size) if rng.random() < 0.3 else np.ones(size)
    vectors = rng.integers(-1, 2, (size, 3)) * (rng.random((size, 1)) < 0.4)
    spins = (vectors, np.where(branch[:, None], vectors @ turn.T, vectors))
    spins = spins if rng.random() < 0.25 else (None, None)
    graphs = zip((pos, turned), extra, spins, strict=True)
    return Pair(tuple(Graph.from_arrays(z, p, edges + more, v) for p, more, v in graphs))


def disturbed(pair, seed, noise):
    rng = np.random.default_rng(seed)
    copies = (random_copy(graph, rng) for graph in pair.graphs)
    graphs = tuple(displaced(g, rng.uniform(-noise, noise, g.pos.shape)) for g in copies)
    return replace(pair, graphs=graphs)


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
    found = {k: np.inf if v is None else v for k, v in judge(pair, group).iterations.items()}
    assert all(found[strong] <= found[weak] for weak, strong in pairwise(STRENGTH))
    assert found["gwl"] <= found.get("directional", np.inf)
    # The order alone would also hold if no test ever separated anything.
    plain = brute_force.verdicts(lattice_pair(seed), group)["wl"]
    assert found["wl"] == (np.inf if plain is None else plain)
    if tolerance == 1e-6 and pair.graphs[0].edge_index.size:
        assert found["igwl_2"] <= 1  # the noise has changed the lengths


def test_the_random_pairs_reach_the_hard_cases():
    found = [judge(lattice_pair(seed), "SO3").as_dict() for seed in range(150)]
    assert sum(v["igwl"] is None and v["gwl"] is not None for v in found) >= 5
    assert sum(v["igwl_2"] is None and v["igwl_3"] is not None for v in found) >= 5
    assert sum(v["gwl"] is None and not v["isomorphic"] for v in found) >= 2
