from copy import copy, deepcopy
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from e3nn import o3
from scipy.spatial.transform import Rotation
from scipy.special import eval_legendre, spherical_jn
from torch.func import hessian, jacfwd, jacrev, jvp, vmap
from torch.nn.functional import normalize
from torch_geometric.data import Batch

from app.config.composer import run_config
from app.geometry.graph import Graph
from app.geometry.motion import random_rotation
from app.models.kernel import native
from app.models.layers.bases import SphericalBessel, legendre
from app.models.layers.contraction import couplings
from app.models.layers.irreps import MAX_ELL, harmonics
from app.models.layers.polynomials import Polynomials
from app.subjects.batching import to_batch
from app.subjects.building import build_network
from app.subjects.probes import generic_crystals, generic_graphs
from app.training.tasks.pair.ensemble import Stacked

ROOTS = [np.pi, 4.493409457909064, 5.763459196894550]  # the first of j_0, j_1 and j_2


def test_spherical_bessel_functions_hold_in_float32_at_short_range():
    length = torch.tensor([0, 1e-3, 0.5, 9.0])
    expected = [
        spherical_jn(ell, root * length.numpy() / 10) / abs(spherical_jn(ell + 1, root))
        for ell, root in enumerate(ROOTS)
    ]
    assert np.allclose(SphericalBessel(3, 6, 10)(length)[:, :, 0].T, expected, atol=1e-5)


def test_legendre_polynomials():
    cosine, ell = torch.linspace(-1, 1, 7, dtype=torch.float64), np.arange(5)
    expected = np.sqrt(2 * ell + 1) * eval_legendre(ell, cosine.numpy()[:, None])
    assert np.allclose(legendre(cosine, 5), expected)


@pytest.mark.parametrize(("degree", "invariants"), [(1, 1), (2, 3), (3, 5), (4, 9)])
def test_the_contraction_has_every_invariant_once(degree, invariants):
    """Of a scalar s, a vector v and a traceless matrix M: s, v·v, tr M², tr M³, vMv and vM²v."""
    assert couplings(2, degree, 0, "O3").shape[1] == invariants


@pytest.mark.parametrize(
    "settings", ["model=mace", "model=tfn model.max_ell=3 model.group=SO3 model.normalise=true"]
)
def test_the_kernel_gives_the_outputs_and_gradients_of_the_plain_path(settings, monkeypatch):
    model = run_config(*settings.split(), "model.width=9", "model.num_layers=2").model
    networks = [build_network(model, seed, torch.float64) for seed in range(2)]
    batch = to_batch([Graph.from_arrays([1], [[0, 0, 0]]), *generic_graphs()], torch.float64)
    batch.edge_index, batch.shift = batch.edge_index[:, 1:], batch.shift[1:]  # one way only

    def moved(pos):
        return networks[0](copy(batch).update({"pos": pos}))

    def results():
        found = [jvp(moved, (batch.pos,), (batch.pos,))[1], jacrev(moved)(batch.pos)]
        for network in networks[0], Stacked(deepcopy(networks)):
            weights = [weight for weight in network.parameters() if weight.requires_grad]
            found += [network(batch), *torch.autograd.grad(network(batch).square().sum(), weights)]
        pos = batch.pos.clone().requires_grad_()
        [forces] = torch.autograd.grad(moved(pos).sum(), pos, create_graph=True)
        by = [pos, *networks[0].parameters()]
        return found + list(torch.autograd.grad(forces.square().sum(), by, materialize_grads=True))

    assert native.is_available(batch.pos)
    in_one_pass = results()
    monkeypatch.setattr(native, "WORTH_A_THREAD", 1000)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    on_threads = results()
    monkeypatch.setattr(native, "_function", lambda dtype: None)
    for plain, found in product([results()], (in_one_pass, on_threads)):
        assert all(
            (a - b).abs().max() <= 1e-12 * a.abs().max() for a, b in zip(plain, found, strict=True)
        )


def test_there_is_no_kernel_without_a_compiler(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    assert native._function.__wrapped__(torch.float32) is None


@pytest.fixture
def polynomials():
    """y₀ = w₀ (a + 2ab) + w₁ abb and y₁ = −3 w₁ b."""
    coefficients = torch.tensor([[1, 0, 2, 0], [0, 0, 0, 1], [0, -3, 0, 0]], dtype=torch.float64)
    return Polynomials([(0,), (1,), (0, 1), (0, 1, 1)], coefficients, [0, 1, 1], [0, 0, 1])


def written_out(x, w):
    a, b = x
    return torch.stack([w[0] * (a + 2 * a * b) + w[1] * a * b * b, -3 * w[1] * b])


def random_inputs(*shape):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, dtype=torch.float64, generator=generator) for _ in range(2)]


def test_polynomials_have_first_and_second_derivatives(polynomials):
    inputs = [one.requires_grad_() for one in random_inputs(2, 2, 5)]
    assert torch.allclose(polynomials(*inputs), written_out(*inputs))
    assert torch.autograd.gradcheck(polynomials, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(polynomials, inputs)


@pytest.mark.parametrize("transform", [jacrev, jacfwd, hessian])
def test_polynomials_take_the_transforms_of_torch_func(polynomials, transform):
    inputs = random_inputs(2, 1, 3)
    assert torch.allclose(transform(polynomials)(*inputs), transform(written_out)(*inputs))


def test_polynomials_map_over_weights_alone(polynomials):
    x, weights = random_inputs(4, 2, 1, 3)
    found, expected = (vmap(f, (None, 0))(x[0], weights) for f in (polynomials, written_out))
    assert torch.allclose(found, expected)


def test_spherical_harmonics_are_those_of_e3nn():
    direction = normalize(random_inputs(20, 3)[0] * torch.arange(20)[:, None])  # the first is zero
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
    ours, theirs = random_rotation(np.random.default_rng(3)), Rotation.random(rng=3).as_matrix()
    assert np.allclose(ours, theirs, rtol=0, atol=1e-15)
