"""The bases, harmonics and batches, against SciPy, e3nn and PyG."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from e3nn import o3
from scipy.spatial.transform import Rotation
from scipy.special import eval_legendre, spherical_jn
from torch.nn.functional import normalize
from torch_geometric.data import Batch

from app.geometry.motion import random_rotation
from app.models.layers.bases import SphericalBessel, legendre
from app.models.layers.contraction import couplings
from app.models.layers.irreps import MAX_ELL, harmonics
from app.subjects.batching import to_batch
from app.subjects.probes import generic_crystals, generic_graphs

ROOTS = [np.pi, 4.493409457909064, 5.763459196894550]  # the first of j_0, j_1 and j_2


def test_spherical_bessel_functions_hold_in_float32_at_short_range():
    length = torch.tensor([0, 1e-3, 0.5, 9.0])
    expected = [
        spherical_jn(ell, root * length.numpy() / 10) / abs(spherical_jn(ell + 1, root))
        for ell, root in enumerate(ROOTS)
    ]
    assert np.allclose(SphericalBessel(3, 6, 10)(length)[:, :, 0].T, expected, atol=1e-5)


def test_legendre_polynomials():
    cosine = torch.linspace(-1, 1, 7, dtype=torch.float64)
    ell = np.arange(5)
    expected = np.sqrt(2 * ell + 1) * eval_legendre(ell, cosine.numpy()[:, None])
    assert np.allclose(legendre(cosine, 5), expected)


@pytest.mark.parametrize(("degree", "invariants"), [(1, 1), (2, 3), (3, 5), (4, 9)])
def test_the_contraction_has_every_invariant_once(degree, invariants):
    """Of a scalar s, a vector v and a traceless matrix M: s, v·v, tr M², tr M³, vMv and vM²v."""
    assert couplings(2, degree, 0, "O3").shape[1] == invariants


def test_spherical_harmonics_are_those_of_e3nn():
    vectors = torch.randn(20, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    direction = normalize(vectors * torch.arange(20)[:, None])  # the first is zero
    expected = o3.spherical_harmonics(list(range(MAX_ELL + 1)), direction, False, "component")
    assert torch.allclose(harmonics(direction, MAX_ELL), expected, rtol=0, atol=1e-11)


def test_a_batch_is_what_pyg_would_collate():
    graphs = [*generic_crystals(), replace(generic_graphs()[0], vectors=np.ones((6, 3)))]
    batch = to_batch(graphs, torch.float64)
    items = batch.to_data_list()
    assert [item.edge_index.tolist() for item in items] == [g.edge_index.tolist() for g in graphs]
    again = Batch.from_data_list(items)
    assert set(again.keys()) == set(batch.keys())
    assert all(torch.equal(again[key], batch[key]) for key, _ in batch)


def test_random_rotations_are_those_of_scipy():
    ours = random_rotation(np.random.default_rng(3))
    theirs = Rotation.random(rng=3).as_matrix()
    assert np.allclose(ours, theirs, rtol=0, atol=1e-15)
