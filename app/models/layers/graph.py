"""Edge vectors, sums over a graph, and walks along its edges."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor
from torch_geometric.data import Batch

from app.errors import InputError
from app.models.tracing import has_values

FEW = 3  # terms of a sum, as many as a carbon has further bonds
TAME = 100.0
MAX_WALKS = 20_000_000


def full_precision(tensor: Tensor) -> AbstractContextManager:
    """Geometry stays out of autocast: half precision would round its symmetry away."""
    kind = tensor.device.type
    if not tensor.is_meta and torch.is_autocast_enabled(kind):
        return torch.autocast(kind, enabled=False)
    return nullcontext()


def edge_vectors(batch: Batch, pos: Tensor | None = None) -> Tensor:
    """x_ij = x_i − x_j + shift, for each edge from sender j to receiver i: `[edges, 3]`."""
    pos = batch.pos if pos is None else pos
    sender, receiver = batch.edge_index
    return gather(pos, receiver) - gather(pos, sender) + batch.shift


def faded(values: Tensor, batch: Batch) -> Tensor:
    """Each edge's row times its `edge_weight`, which a fit of energies takes to 0 at the cutoff."""
    if "edge_weight" not in batch:
        return values
    return values * batch.edge_weight.view(-1, *[1] * (values.dim() - 1))


def safe_norm(vectors: Tensor, dim: int = -1, floor: float = 1e-6) -> Tensor:
    """√(‖v‖² + floor²), which has a gradient at zero."""
    return (vectors.square().sum(dim) + floor**2).sqrt()


def length_and_direction(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """The direction of a zero vector is zero."""
    length = safe_norm(vectors)
    return length, vectors / length[:, None]


def gather(values: Tensor, index: Tensor) -> Tensor:
    """`values[index]`. As a look-up it copies whole rows, also backwards and under vmap."""
    if not len(index):  # an empty look-up has no second derivative
        return values[index]
    if values.dim() == 2:
        return torch.embedding(values, index)
    return torch.embedding(values.flatten(1), index).view(len(index), *values.shape[1:])


def sum_into(values: Tensor, index: Tensor, size: int, normalise: bool | None = False) -> Tensor:
    """Add each row of `values` to the row `index` of the result, in at least float32.

    >>> values, index = torch.tensor([2.0, 2.0, 4.0]), torch.tensor([0, 2, 0])
    >>> sum_into(values, index, size=3), sum_into(values, index, size=3, normalise=True)
    (tensor([6., 0., 2.]), tensor([2., 0., 1.]))
    """
    values = values.to(torch.promote_types(values.dtype, torch.float32))
    sums = values.new_zeros(size, *values.shape[1:]).index_add_(0, index, values)
    if (divisor := normaliser(index, size, normalise)) is None:
        return sums
    return sums / divisor.to(sums).view(-1, *[1] * (sums.dim() - 1))


def normaliser(index: Tensor, size: int, normalise: bool | None) -> Tensor | None:
    """What divides each sum of n terms, if anything. Unlike a mean, the quotient still tells n.

    True divides by n + 1. None leaves sums of a few terms alone, and holds the rest to that size.
    """
    if normalise is False:
        return None
    terms = index.new_ones(size).index_add(0, index, torch.ones_like(index))
    if normalise:
        return terms
    if has_values(terms) and terms.max() <= FEW + 1:
        return None
    return terms.clamp(min=FEW + 1) / (FEW + 1)


def tamed(x: Tensor, dims: int | tuple[int, ...] = -1) -> Tensor:
    """x while its root mean square over `dims` is at most `TAME`; beyond, it grows as a logarithm.

    >>> tamed(torch.tensor([[3.0], [1e9]])).round()
    tensor([[   3.],
            [1712.]])
    """
    x = x.to(torch.promote_types(x.dtype, torch.float32))
    excess = (x / TAME).square().mean(dims, keepdim=True).clamp(min=1).sqrt()
    return x * ((1 + excess.log()) / excess)


def pool(node_values: Tensor, batch: Batch) -> Tensor:
    return sum_into(node_values, batch.batch, batch.num_graphs)


def matches(wanted: Tensor, keys: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """All index pairs (a, b) with `wanted[a] == keys[b]`, for keys below `size`.

    >>> matches(torch.tensor([1, 0]), keys=torch.tensor([0, 1, 1]), size=2)
    (tensor([0, 0, 1]), tensor([1, 2, 0]))
    """
    counts = torch.bincount(keys, minlength=size)
    repeats = counts[wanted]
    if repeats.sum() > MAX_WALKS:
        raise InputError(
            f"This model would follow more than {MAX_WALKS:,} walks in one batch, which is the "
            "limit. Use a smaller data.cutoff or recipe.batch_size."
        )
    a = torch.repeat_interleave(repeats)
    first_with_key = counts.cumsum(0) - counts  # among the sorted keys
    first_of_a = repeats.cumsum(0) - repeats  # in the result
    place_in_run = torch.arange(len(a), device=a.device) - first_of_a[a]
    return a, keys.argsort(stable=True)[first_with_key[wanted[a]] + place_in_run]


def triplets(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """The edges (kj, ji) of all walks k → j → i that do not turn back, and each edge's reverse."""
    sender, receiver = batch.edge_index
    ji, kj = matches(sender, receiver, len(batch.z))
    # In a small cell k and i can be two images of one node, so the shifts have a say.
    back = (sender[kj] == receiver[ji]) & ((batch.shift[kj] + batch.shift[ji]).norm(dim=1) < 1e-2)
    return kj[~back], ji[~back], kj[back]
