"""The network of Orb v3, made narrow (pip install --no-deps orb-models==0.5.5 dm-tree).

gwl audit model=custom model.target=examples/orb_adapter.py:Orb

Orb learns rotation from its data, so the audit reports that it breaks that symmetry.
"""

from types import SimpleNamespace

from orb_models.forcefield.angular import SphericalHarmonics
from orb_models.forcefield.gns import MoleculeGNS
from orb_models.forcefield.rbf import BesselBasis
from torch import Tensor, nn
from torch_geometric.data import Batch


class Orb(nn.Module):
    def __init__(self, num_layers: int, lmax: int = 3, width: int = 16) -> None:
        super().__init__()
        self.bound = {"group": "SO3"}  # nothing in it ties a structure to its mirror image
        self.model = MoleculeGNS(
            latent_dim=width,
            num_message_passing_steps=num_layers,
            num_mlp_layers=1,
            mlp_hidden_dim=width,
            rbf_transform=BesselBasis(r_max=6.0, num_bases=8),
            angular_transform=SphericalHarmonics(lmax, normalize=True, normalization="component"),
            outer_product_with_cutoff=True,
            use_embedding=True,
            interaction_params={"distance_cutoff": True, "attention_gate": "sigmoid"},
            activation="silu",
            mlp_norm="rms_norm",
        )

    def forward(self, batch: Batch) -> Tensor:
        sender, receiver = batch.edge_index
        graphs = SimpleNamespace(  # the fields of Orb's AtomGraphs that the network reads
            senders=sender,
            receivers=receiver,
            node_features={"atomic_numbers": batch.z, "atomic_numbers_embedding": None},
            edge_features={"vectors": batch.pos[receiver] - batch.pos[sender] + batch.shift},
        )
        return self.model(graphs)["node_features"]  # [nodes, width]
