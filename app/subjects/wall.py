"""A repulsive wall, which takes over from a network where atoms are closer than in its training.

A network may give any energy there, also a hole that is deeper than any wall is high. So as the
wall rises, the lengths that the network sees stop shrinking. Neither acts on a training frame.
"""

from collections.abc import Sequence

import torch
from ase.data import covalent_radii
from ase.units import Bohr, Hartree
from torch import Tensor, nn
from torch_geometric.data import Batch

from app.models.layers.graph import edge_vectors, safe_norm, sum_into

# The foot of the wall, as a share of the shortest contact in training. A network carries a bond's
# own curve on that far better than ZBL does.
FOOT = 0.85
FAR_APART = 2.0  # covalent radii. Two elements that stayed further apart may come this close
TOP = 0.6  # of the foot's distance, from which the wall is the whole ZBL potential

# The universal screening function of Ziegler, Biersack and Littmark (1985): Σ c exp(−d r / a).
SCREENING = ((0.18175, 3.19980), (0.50986, 0.94229), (0.28022, 0.40290), (0.02817, 0.20162))
SCREENING_LENGTH = 0.46850  # Å


class Wall(nn.Module):
    """It has no weights.

    Args:
        contacts: Rows `[z, z, distance]`, the shortest distance in Å between two elements.
            A pair without a row may come as close as its covalent radii.
        cutoff: The potential's, in Å.
    """

    def __init__(self, contacts: Sequence[Sequence[float]], cutoff: float) -> None:
        super().__init__()
        radii = torch.tensor(covalent_radii, dtype=torch.float64)
        covalent = radii[:, None] + radii
        shortest = covalent.clamp(max=cutoff)
        for first, second, distance in contacts:
            for pair in ((int(first), int(second)), (int(second), int(first))):
                shortest[pair] = min(FAR_APART * float(covalent[pair]), distance)
        self.foot: Tensor  # [z, z], in Å
        self.register_buffer("foot", FOOT * shortest, persistent=False)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The wall's energy `[frames]` in eV, and the network's `shift` `[edges, 3]`."""
        ends = batch.z[batch.edge_index]
        vectors = edge_vectors(batch)
        foot = self.foot[ends[0], ends[1]]
        short = torch.nonzero(safe_norm(vectors.detach()) < foot).flatten()
        if not len(short):
            return vectors.new_zeros(batch.num_graphs), batch.shift
        vectors = vectors[short]
        foot = foot[short]
        length = safe_norm(vectors)

        climbed = ((foot - length) / ((1 - TOP) * foot)).clamp(max=1)
        of_edges = smooth_step(climbed) * zbl(length, ends[:, short].to(length)) / 2
        energy = sum_into(of_edges, batch.batch[batch.edge_index[0, short]], batch.num_graphs)

        leeway = (1 - TOP) * foot / 2
        seen = foot - leeway * torch.tanh((foot - length) / leeway)
        stretch = vectors * (seen / length - 1)[:, None]
        return energy, batch.shift.index_add(0, short, stretch)


def zbl(distance: Tensor, charges: Tensor) -> Tensor:
    """The repulsion of two screened nuclei in eV, from `[pairs]` in Å and charges `[2, pairs]`.

    >>> zbl(torch.tensor([1.0]), torch.tensor([[14.0], [14.0]])).round()
    tensor([51.])
    """
    reduced = distance * (charges**0.23).sum(dim=0) / SCREENING_LENGTH
    screening = sum(share * torch.exp(-decay * reduced) for share, decay in SCREENING)
    return Hartree * Bohr * charges[0] * charges[1] / distance * screening


def smooth_step(x: Tensor) -> Tensor:
    """From 0 at 0 to 1 at 1, with no slope and no curvature at either end."""
    return x**3 * (10 - 15 * x + 6 * x**2)
