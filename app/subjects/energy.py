"""A network as an interatomic potential: an energy, with forces and stress as its gradients."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.config.blame import CodeError
from app.config.schema import ModelConfig
from app.errors import InputError
from app.geometry.graph import USUAL_INPUTS, Graph
from app.models.layers.bases import envelope
from app.models.layers.embedding import NODE_TYPES, InputTable, type_embeddings
from app.models.layers.graph import edge_vectors, full_precision, gather, pool, safe_norm
from app.oracle.bound import Bound
from app.subjects.batching import to_batch
from app.subjects.building import build_network, declared_bound, embed
from app.subjects.checkpoints import Checkpoint
from app.subjects.energy_calibration import Calibration
from app.subjects.trained import load_weights
from app.subjects.wall import Wall

FIRST_READOUT = 0.1  # so that the first forces are near zero, and not large and random
OFFSET_STEP = 0.1  # times the rate and the scale, by which an offset moves in one step


class Prediction(NamedTuple):
    energy: Tensor  # [frames], in eV above the atoms' reference energies
    forces: Tensor | None  # [atoms, 3]
    virial: Tensor | None  # [frames, 3, 3]: dE/dε, which is the stress times the volume


class Offsets(nn.Module):
    """A learnt energy for each atom by its element, and for each frame by each of these inputs."""

    def __init__(self, inputs: Iterable[str]) -> None:
        super().__init__()
        self.elements = nn.Embedding(NODE_TYPES, 1, _weight=torch.zeros(NODE_TYPES, 1))
        self.inputs = nn.ModuleDict({name: InputTable(self.elements.weight) for name in inputs})

    def forward(self, batch: Batch) -> Tensor:
        """`[frames]`, in units of the potential's scale."""
        offsets = pool(self.elements(batch.z), batch)
        for name, table in self.inputs.items():
            # None in the usual state, or two neutral molecules would not have twice the energy.
            usual = torch.full_like(batch[name], USUAL_INPUTS[name])
            offsets = offsets + table(batch[name]) - table(usual)
        return OFFSET_STEP * offsets[:, 0]


class EnergyModel(nn.Module):
    """E = scale · w · network(frame) + Σ offsets + wall(frame),  F = −dE/dx,  σ = (dE/dε) / V

    Args:
        model: The network. Its pooled output may have any width.
        calibration: What follows from the training frames. The batch's `edge_weight` falls
            smoothly to 0 at its cutoff. Its reference energies are no part of the output.
    """

    def __init__(
        self,
        model: ModelConfig,
        calibration: Calibration,
        seed: int = 0,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        self.calibration = calibration
        self.edge_scale = max(calibration.neighbours, 1.0) ** -0.5
        self.network = build_network(model, seed, dtype)
        self.bound = bound_in_a_fit(self.network, model, calibration.cutoff)
        for embedding in type_embeddings(self.network):
            embedding.learn_from(calibration.input_energies)
        # Forces do not pull on these, so they settle however little the energies weigh.
        self.offsets = None
        if calibration.has_offsets:
            self.offsets = Offsets(calibration.input_energies).to(dtype)
        self.wall = None
        if calibration.contacts is not None:
            self.wall = Wall(calibration.contacts, calibration.cutoff).to(dtype)
        width = self._width(dtype)
        first = torch.randn(width, generator=torch.Generator().manual_seed(seed))
        first *= FIRST_READOUT / width
        self.head = nn.Parameter((first if width > 1 else torch.ones(1)).to(dtype))

    @classmethod
    def fitted(cls, model: ModelConfig, checkpoint: Checkpoint, dtype: torch.dtype) -> Self:
        """The potential in a fit's checkpoint. `model` is its network, as far as it is trusted."""
        calibration = Calibration.read(checkpoint["hyper_parameters"])
        potential = cls(model, calibration, dtype=dtype)
        potential.load_fitted({}, checkpoint["state_dict"])
        if "states" not in checkpoint["hyper_parameters"]:
            potential.bound = replace(potential.bound, sees_state=False)
        return potential.eval()

    def load_fitted(self, defaults: Mapping[str, Tensor], state: Mapping[str, Tensor]) -> None:
        """Take the weights from a fit's `state_dict`, and from `defaults` where that has none."""
        weights = {key.removeprefix("potential."): value for key, value in state.items()}
        load_weights(self, {**defaults, **weights})

    def forward(self, batch: Batch, forces: bool = True, stress: bool = False) -> Prediction:
        if not (forces or stress):
            return Prediction(self._energy(copy(batch)), None, None)
        keeps_graph = torch.is_grad_enabled() and self.training
        with torch.inference_mode(False), torch.enable_grad():
            batch = batch.clone() if batch.pos.is_inference() else copy(batch)
            pos = batch.pos = batch.pos.detach().requires_grad_()
            strain = pos.new_zeros(batch.num_graphs, 3, 3, requires_grad=stress)
            if stress:
                of_atom = gather(strain, batch.batch)
                batch.pos = pos + (of_atom * pos[:, None]).sum(dim=2)
                of_edge = gather(of_atom, batch.edge_index[0])
                batch.shift = batch.shift + (of_edge * batch.shift[:, None]).sum(dim=2)
            energy = self._energy(batch)
            if not energy.requires_grad:
                raise CodeError("The network's output has no gradient, so it gives no forces.")
            slope, *virial = torch.autograd.grad(
                energy.sum(),
                [pos, strain] if stress else [pos],
                create_graph=keeps_graph,
                materialize_grads=True,
            )
        symmetric = (virial[0] + virial[0].mT) / 2 if stress else None
        return Prediction(energy if keeps_graph else energy.detach(), -slope, symmetric)

    def _energy(self, batch: Batch) -> Tensor:
        repulsion: Tensor | float = 0.0
        if self.wall is not None and not self.training:  # it touches no training frame
            batch.lattice_shift = batch.shift
            repulsion, batch.shift = self.wall(batch)
        embedding = self._embed(batch)
        with full_precision(embedding):
            energy = embedding.to(self.head) @ self.head
            if self.offsets is not None:
                energy = energy + self.offsets(batch)
            return self.calibration.scale * energy + repulsion

    def _embed(self, batch: Batch) -> Tensor:
        length = safe_norm(edge_vectors(batch))
        batch.edge_weight = self.edge_scale * envelope(length, self.calibration.cutoff)
        return embed(self.network, batch)

    @torch.no_grad()
    def _width(self, dtype: torch.dtype) -> int:
        z = [min(self.calibration.reference)] * 3
        pos = torch.eye(3).numpy() * self.calibration.cutoff / 2
        triangle = to_batch([Graph.from_arrays(z, pos, [(0, 1), (0, 2), (1, 2)])], dtype)
        self.network.eval()
        width = self._embed(triangle).shape[1]
        self.network.train()
        return width


def bound_in_a_fit(network: nn.Module, model: ModelConfig, cutoff: float) -> Bound:
    """The declared bound, at `cutoff` in Å. Our own networks see the state by default."""
    bound = declared_bound(network, model)
    sees_state = model.bound.get("sees_state", bound.sees_state or bool(type_embeddings(network)))
    return replace(bound, cutoff=cutoff, sees_state=sees_state)


def require_suited(
    network: nn.Module, model: ModelConfig, graphs: Sequence[Graph], cutoff: float
) -> None:
    """Refuse a network that cannot give the energies of these frames, at `cutoff` in Å."""
    bound = declared_bound(network, model)
    if bound.test == "wl":
        raise InputError(f"{model.name} reads no positions, so it cannot fit energies.")
    if bound.cutoff not in (None, cutoff):
        raise InputError(
            f"data.cutoff={cutoff:g} would have no effect: the model builds its own graph at "
            f"{bound.cutoff:g} Å. Make the two equal."
        )
    if bound.cutoff and any(graph.periodic for graph in graphs):
        raise InputError("A model that builds its own graph sees no cell, and these have one.")
