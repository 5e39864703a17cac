"""Allegro (pip install nequip-allegro). Its layers all work within one atom's neighbourhood.

gwl audit model=custom model.target=examples/allegro_adapter.py:Allegro
"""

import torch
from allegro.model import AllegroModel
from nequip.utils.global_state import set_global_state
from torch import Tensor, nn
from torch_geometric.data import Batch


class Allegro(nn.Module):
    def __init__(
        self,
        num_layers: int,
        l_max: int = 2,
        width: int = 16,
        r_max: float = 6.0,
        elements: int = 10,
    ) -> None:
        super().__init__()
        self.bound = {"hops": 1}
        dtype = torch.get_default_dtype()
        seed = int(torch.randint(2**31, ()))
        set_global_state()  # which reseeds torch and makes float64 the default
        torch.set_default_dtype(dtype)
        self.model = AllegroModel(
            seed=seed,
            model_dtype=str(dtype).removeprefix("torch."),
            type_names=[f"Z{z}" for z in range(elements)],
            r_max=r_max,
            l_max=l_max,
            num_layers=num_layers,
            radial_chemical_embed={"_target_": "allegro.nn.TwoBodyBesselScalarEmbed"},
            num_scalar_features=width,
            num_tensor_features=width // 4,
            scalar_embed_mlp_hidden_layers_width=width,
            allegro_mlp_hidden_layers_width=width,
            readout_mlp_hidden_layers_width=width,
            avg_num_neighbors=4.0,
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
