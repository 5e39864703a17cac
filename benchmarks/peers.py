"""NequIP and mace-torch at a given size, as functions from a batch to energies and forces.

mace-torch needs an older e3nn than NequIP, so it runs in a Python of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

Predict = Callable[[Batch], tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Size:
    order: int = 2
    width: int = 16
    layers: int = 2
    cutoff: float = 5.0


def nequip(size: Size, elements: list[int], neighbours: float) -> tuple[nn.Module, Predict]:
    """Without `parity` it has our irreps, and is at its fastest."""
    from nequip.model import NequIPGNNModel
    from nequip.utils.global_state import set_global_state

    set_global_state()
    torch.set_default_dtype(torch.float32)
    model = NequIPGNNModel(
        seed=0,
        model_dtype="float32",
        type_names=[f"Z{z}" for z in elements],
        r_max=size.cutoff,
        num_layers=size.layers,
        l_max=size.order,
        parity=False,
        num_features=size.width,
        radial_mlp_width=16,
        avg_num_neighbors=neighbours,
        per_type_energy_scales=1.0,
        per_type_energy_shifts=0.0,
    )

    def predict(batch: Batch) -> tuple[Tensor, Tensor]:
        found = model(
            {
                "pos": batch.pos.clone(),
                "atom_types": torch.bucketize(batch.z, torch.tensor(elements)),
                "edge_index": batch.edge_index,
                "edge_cell_shift": batch.shift,  # Cartesian, in a cell of unit vectors
                "cell": torch.eye(3).repeat(batch.num_graphs, 1, 1),
                "batch": batch.batch,
                "num_atoms": batch.ptr.diff(),
            }
        )
        return found["total_energy"].flatten(), found["forces"]

    return model, predict


def mace_torch(size: Size, elements: list[int], neighbours: float) -> tuple[nn.Module, Predict]:
    """With the radial network of ours, which is smaller and faster than its default."""
    from mace import modules  # before e3nn, which it allows to load its constants

    o3, blocks = modules.models.o3, modules.interaction_classes
    model = modules.ScaleShiftMACE(
        r_max=size.cutoff,
        num_bessel=8,
        num_polynomial_cutoff=5,
        max_ell=size.order,
        interaction_cls=blocks["RealAgnosticResidualInteractionBlock"],
        interaction_cls_first=blocks["RealAgnosticInteractionBlock"],
        num_interactions=size.layers,
        num_elements=len(elements),
        hidden_irreps=(o3.Irreps.spherical_harmonics(size.order) * size.width).sort()[0].simplify(),
        MLP_irreps=o3.Irreps("16x0e"),
        atomic_energies=np.zeros(len(elements)),
        avg_num_neighbors=neighbours,
        atomic_numbers=elements,
        correlation=3,
        gate=nn.functional.silu,
        radial_MLP=[16],
        atomic_inter_scale=1.0,
        atomic_inter_shift=0.0,
    )

    def predict(batch: Batch) -> tuple[Tensor, Tensor]:
        inputs = {
            "positions": batch.pos.clone(),
            "node_attrs": (batch.z[:, None] == torch.tensor(elements)).float(),
            "edge_index": batch.edge_index,
            "shifts": batch.shift,
            "cell": torch.zeros(3 * batch.num_graphs, 3),
            "batch": batch.batch,
            "ptr": batch.ptr,
        }
        found = model(inputs, training=True)
        return found["energy"], found["forces"]

    return model, predict


PEERS = {"nequip": nequip, "mace-torch": mace_torch}
