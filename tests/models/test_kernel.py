"""The kernel gives what plain torch gives, whatever is asked of it."""

from copy import copy, deepcopy

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.autograd import functional
from torch.func import functionalize, grad, hessian, jacfwd, jacrev, jvp, vmap
from torch.fx.experimental.proxy_tensor import make_fx

from app.config.composer import run_config
from app.geometry.graph import Graph
from app.models.kernel import availability, native, plain
from app.models.kernel.function import run
from app.models.layers.filters import message_program
from app.models.layers.polynomials import Polynomials
from app.models.tracing import constant
from app.subjects.batching import to_batch
from app.subjects.building import build_network
from app.subjects.probes import generic_graphs
from app.training.tasks.pair.ensemble import StackedSeeds
from tests.models.compilers import needs_compiler
from tests.models.configs import model_config


@needs_compiler
@pytest.mark.parametrize(
    "settings", ["model=mace", "model=tfn model.max_ell=3 model.group=SO3 model.normalise=true"]
)
def test_the_kernel_gives_the_outputs_and_gradients_of_the_plain_path(settings, monkeypatch):
    model = run_config(*settings.split(), "model.width=9", "model.num_layers=2").model
    networks = [build_network(model, seed, torch.float64) for seed in range(2)]
    batch = to_batch([Graph.from_arrays([1], [[0, 0, 0]]), *generic_graphs()], torch.float64)
    batch.edge_index = batch.edge_index[:, 1:]
    batch.shift = batch.shift[1:]

    def moved(pos):
        return networks[0](copy(batch).update({"pos": pos}))

    def results():
        tensors = [jvp(moved, (batch.pos,), (batch.pos,))[1], jacrev(moved)(batch.pos)]
        for network in networks[0], StackedSeeds(deepcopy(networks)):
            weights = [weight for weight in network.parameters() if weight.requires_grad]
            tensors += [
                network(batch),
                *torch.autograd.grad(network(batch).square().sum(), weights),
            ]
        pos = batch.pos.clone().requires_grad_()
        [forces] = torch.autograd.grad(moved(pos).sum(), pos, create_graph=True)
        by = [pos, *networks[0].parameters()]
        return tensors + list(
            torch.autograd.grad(forces.square().sum(), by, materialize_grads=True)
        )

    assert availability.is_available(batch.pos)
    monkeypatch.setattr(plain, "evaluate", None)  # none of this may need the slow stand-in
    in_one_pass = results()
    monkeypatch.setattr(native, "WORTH_A_THREAD", 1000)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    on_threads = results()
    monkeypatch.setattr(availability, "_works", lambda dtype: False)
    in_torch = results()
    for in_kernel in (in_one_pass, on_threads):
        for tensor, expected in zip(in_kernel, in_torch, strict=True):
            assert close(tensor, expected)


class Energy(torch.nn.Module):
    """A small network on one graph, as a function of the positions."""

    def __init__(self, name):
        super().__init__()
        model = model_config(name, num_layers=2, width=3, max_ell=1)
        self.network = build_network(model, 0, torch.float64)
        self.batch = to_batch(generic_graphs()[:1], torch.float64)

    def forward(self, pos, **fields):
        return self.network(copy(self.batch).update({"pos": pos, **fields})).sum()


@pytest.fixture(scope="module", params=["mace", "tfn"])
def energy(request):
    return Energy(request.param)


def forces(energy, pos, **options):
    pos = pos.clone().requires_grad_()
    return torch.autograd.grad(energy(pos), pos, **options)[0]


def force_step(energy, pos):
    loss = forces(energy, pos, create_graph=True).square().sum()
    gradients = torch.autograd.grad(loss, list(energy.parameters()), materialize_grads=True)
    return torch.cat([gradient.flatten() for gradient in gradients])


def traced_backward(energy, pos):
    """The forward pass runs in the kernel, and only the backward pass is traced."""
    pos = pos.clone().requires_grad_()
    total = energy(pos)
    trace = make_fx(lambda upstream: torch.autograd.grad(total, pos, upstream)[0])
    return trace(torch.ones_like(total))(total.detach())


def close(result, expected):
    if result.shape != expected.shape:
        return False
    return (result - expected).abs().max() <= 1e-12 * expected.abs().max()


USES = {
    "vectorised Hessian": lambda f, x: functional.hessian(f, x, vectorize=True),
    "vectorised forward mode": lambda f, x: functional.jacobian(
        f, x, vectorize=True, strategy="forward-mode"
    ),
    "batched gradients": lambda f, x: forces(f, x, grad_outputs=x[0], is_grads_batched=True),
    "hessian": lambda f, x: hessian(f)(x),
    "forward mode twice": lambda f, x: jvp(lambda y: jvp(f, (y,), (x,))[1], (x,), (x,))[1],
    "functionalize": lambda f, x: functionalize(f)(x),
}


@needs_compiler
@pytest.mark.parametrize("use", USES)
def test_every_transform_gives_the_values_of_the_plain_path(energy, use, monkeypatch):
    result = USES[use](energy, energy.batch.pos)
    monkeypatch.setattr(availability, "_works", lambda dtype: False)
    assert close(result, USES[use](energy, energy.batch.pos))


def test_mapping_over_the_edges_is_a_loop_over_them(energy):
    sender, receiver = energy.batch.edge_index
    graphs = [torch.stack([sender.roll(step), receiver]) for step in (0, 1)]

    def slope(edge_index):
        return grad(energy)(energy.batch.pos, edge_index=edge_index)

    expected = torch.stack([slope(edge_index) for edge_index in graphs])
    assert close(vmap(slope, in_dims=2)(torch.stack(graphs, dim=2)), expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "record",
    [
        lambda f, x: make_fx(f)(x),
        lambda f, x: torch.jit.trace(f, x, check_trace=False),
        lambda f, x: torch.export.export(f, (x,)).module(),
    ],
    ids=["make_fx", "jit", "export"],
)
def test_a_recorded_network_is_right_at_other_positions(record):
    energy = Energy("mace")
    pos = energy.batch.pos
    assert close(record(energy, pos)(1.1 * pos), energy(1.1 * pos))


def test_a_recorded_backward_pass_is_right_for_other_gradients():
    energy = Energy("tfn")
    pos = energy.batch.pos
    assert close(traced_backward(energy, pos), energy(pos) * forces(energy, pos))


def test_tensors_without_values_give_the_shape(energy):
    shape = energy.network(energy.batch).shape
    assert deepcopy(energy.network).to("meta")(energy.batch.clone().to("meta")).shape == shape
    with FakeTensorMode(allow_non_fake_inputs=True):
        assert energy.network(energy.batch).shape == shape


@pytest.mark.parametrize(
    "mode", [FakeTensorMode, torch.inference_mode, lambda: torch.device("meta")]
)
def test_a_constant_keeps_nothing_of_the_mode_of_its_first_use(mode):
    ones = constant(torch.ones)
    with mode():
        ones(2)
    assert not ones(2).is_inference()
    assert ones(2).numpy().tolist() == [1, 1]


@pytest.mark.parametrize("stand_in", [None, lambda: None, lambda node: None])
def test_a_force_step_outlives_the_private_call_of_autograd(energy, stand_in, monkeypatch):
    expected = force_step(energy, energy.batch.pos)
    monkeypatch.delattr(torch._C, "_will_engine_execute_node")
    if stand_in:
        monkeypatch.setattr(torch._C, "_will_engine_execute_node", stand_in, raising=False)
    assert close(force_step(energy, energy.batch.pos), expected)


def test_the_plain_path_is_taken_if_torch_no_longer_tells_of_traces(energy, monkeypatch):
    expected = force_step(energy, energy.batch.pos)
    monkeypatch.delattr(torch.utils._python_dispatch, "is_in_torch_dispatch_mode")
    assert not availability.is_available(energy.batch.pos)
    assert close(force_step(energy, energy.batch.pos), expected)


@needs_compiler
@pytest.mark.parametrize("end", [0, 1])
@pytest.mark.parametrize("node", [-1, 2, 2**40])
def test_an_index_out_of_range_gets_the_error_of_torch(end, node):
    features = torch.ones(1, 2, 3, dtype=torch.float64)
    assert availability.is_available(features)
    ends = [torch.tensor([0, 1]), torch.tensor([1, 0])]
    inputs = [features, features[:, :, 0], features]
    assert torch.equal(*run(message_program(0, 0, "O3"), inputs, ends), features)
    ends[end][1] = node
    with pytest.raises((IndexError, RuntimeError), match="out of"):
        run(message_program(0, 0, "O3"), inputs, ends)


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
    inputs = [tensor.requires_grad_() for tensor in random_inputs(2, 2, 5)]
    assert torch.allclose(polynomials(*inputs), written_out(*inputs))
    assert torch.autograd.gradcheck(polynomials, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(polynomials, inputs)


@pytest.mark.parametrize("transform", [jacrev, jacfwd, hessian])
def test_polynomials_take_the_transforms_of_torch_func(polynomials, transform):
    inputs = random_inputs(2, 1, 3)
    assert torch.allclose(transform(polynomials)(*inputs), transform(written_out)(*inputs))


def test_polynomials_map_over_weights_alone(polynomials):
    x, weights = random_inputs(4, 2, 1, 3)
    mapped = vmap(polynomials, (None, 0))(x[0], weights)
    expected = vmap(written_out, (None, 0))(x[0], weights)
    assert torch.allclose(mapped, expected)


ODD_WEIGHTS = {
    "strided": lambda w: w.transpose(0, 2).contiguous().transpose(0, 2),
    "expanded": lambda w: w[:1, :1, :1].expand_as(w),
    "one node for all": lambda w: w[:, :1],
    "one channel for all": lambda w: w[:, :, :1],
    "float32": lambda w: w.float(),
    "bfloat16": lambda w: w.bfloat16(),
    "lazily negated": torch._neg_view,
    "zeros without memory": lambda w: torch._efficientzerotensor(w.shape, dtype=w.dtype),
}


@pytest.mark.parametrize("kind", ODD_WEIGHTS)
def test_polynomials_take_odd_tensors(polynomials, kind):
    x, weights = random_inputs(2, 4, 5)
    weights = ODD_WEIGHTS[kind](weights)
    assert close(polynomials(x, weights), written_out(x, weights.double()))


def test_polynomials_can_be_compiled(polynomials):
    inputs = random_inputs(2, 4, 5)
    compiled = torch.compile(polynomials.__call__, backend="eager", fullgraph=True)
    assert close(compiled(*inputs), written_out(*inputs))
