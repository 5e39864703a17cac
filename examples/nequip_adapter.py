"""NequIP (pip install nequip).

gwl audit model=custom model.target=examples/nequip_adapter.py:NequIP
"""

import torch
from nequip.model import NequIPGNNModel
from nequip.utils.global_state import set_global_state
from torch import Tensor, nn
from torch_geometric.data import Batch


class NequIP(nn.Module):
    def __init__(
        self,
        num_layers: int,
        l_max: int = 2,
        width: int = 8,
        r_max: float = 10.0,
        elements: int = 10,
        parity: bool = False,
    ) -> None:
        super().__init__()
        dtype, seed = torch.get_default_dtype(), int(torch.randint(2**31, ()))
        set_global_state()  # which reseeds torch and makes float64 the default
        torch.set_default_dtype(dtype)
        self.model = NequIPGNNModel(
            seed=seed,
            model_dtype=str(dtype).removeprefix("torch."),
            type_names=[f"Z{z}" for z in range(elements)],
            r_max=r_max,
            num_layers=num_layers,
            l_max=l_max,
            parity=parity,
            num_features=width,
            radial_mlp_width=16,
            avg_num_neighbors=2.0,
            per_type_energy_scales=1.0,
            per_type_energy_shifts=0.0,
            do_derivatives=False,
        )

    def forward(self, batch: Batch) -> Tensor:
        sender, receiver = batch.edge_index
        inputs = {
            "pos": batch.pos,
            "atom_types": batch.z,
            "edge_index": batch.edge_index,
            "edge_vectors": batch.pos[receiver] - batch.pos[sender] + batch.shift,
            "batch": batch.batch,
            "num_atoms": torch.bincount(batch.batch),
        }
        return self.model(inputs)["total_energy"]
