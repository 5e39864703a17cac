"""Edge vectors, sums over a graph, and walks along its edges."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor
from torch_geometric.data import Batch

from app.errors import InputError
from app.models.tracing import has_values

FEW = 3  # terms of a sum, as many as a carbon has further bonds
TAME = 100.0  # the root mean square of features, up to which `tamed` leaves them alone
MAX_WALKS = 20_000_000  # in one batch; each takes a row of features in memory
SAME_IMAGE = 1e-2  # Å; two shifts cancel within this, and no lattice vector is so short


def full_precision(tensor: Tensor) -> AbstractContextManager:
    """A context that switches autocast off on the device of `tensor`.

    Geometry is computed in it, as half precision would round its symmetry away.
    """
    device_type = tensor.device.type
    if not tensor.is_meta and torch.is_autocast_enabled(device_type):
        return torch.autocast(device_type, enabled=False)
    return nullcontext()


def edge_vectors(batch: Batch, pos: Tensor | None = None) -> Tensor:
    """x_ij = x_i − x_j + shift, for each edge from sender j to receiver i: `[edges, 3]`, in Å.

    Args:
        batch: The graphs.
        pos: `[nodes, 3]` in Å, to use in place of the batch's own positions.
    """
    if pos is None:
        pos = batch.pos
    sender, receiver = batch.edge_index
    return gather(pos, receiver) - gather(pos, sender) + batch.shift


def faded(values: Tensor, batch: Batch) -> Tensor:
    """Multiply `values`, `[edges, …]`, by the batch's `edge_weight`, if it has one.

    A fit of energies sets that weight, and takes it to 0 at the cutoff.
    """
    if "edge_weight" not in batch:
        return values
    return values * _for_each_row(batch.edge_weight, values)


def safe_norm(vectors: Tensor, dim: int = -1, floor: float = 1e-6) -> Tensor:
    """The length √(‖v‖² + floor²) along `dim`, which unlike ‖v‖ has a gradient at zero."""
    return (vectors.square().sum(dim) + floor**2).sqrt()


def length_and_direction(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Split `[edges, 3]` into lengths `[edges]` and unit vectors. A zero vector stays zero."""
    length = safe_norm(vectors)
    return length, vectors / length[:, None]


def gather(values: Tensor, index: Tensor) -> Tensor:
    """`values[index]`, from `[rows, …]` and `[picks]` to `[picks, …]`.

    It is written as a look-up, which copies whole rows also backwards and under vmap.
    """
    if len(index) == 0:  # an empty look-up has no second derivative
        return values[index]
    if values.dim() == 2:
        return torch.embedding(values, index)
    rows = torch.embedding(values.flatten(1), index)
    return rows.view(len(index), *values.shape[1:])


def sum_into(values: Tensor, index: Tensor, size: int, normalise: bool | None = False) -> Tensor:
    """Add up rows by their index, such as the messages by their receiver, in at least float32.

    Args:
        values: `[terms, …]`.
        index: `[terms]`, the sum that each belongs to.
        size: The number of sums.
        normalise: How each sum is scaled: see `normaliser`.

    Returns:
        `[size, …]`.

    >>> values = torch.tensor([2.0, 2.0, 4.0])
    >>> index = torch.tensor([0, 2, 0])
    >>> sum_into(values, index, size=3)
    tensor([6., 0., 2.])
    >>> sum_into(values, index, size=3, normalise=True)
    tensor([2., 0., 1.])
    """
    values = values.to(torch.promote_types(values.dtype, torch.float32))
    sums = values.new_zeros(size, *values.shape[1:])
    sums.index_add_(0, index, values)
    divisor = normaliser(index, size, normalise)
    if divisor is None:
        return sums
    return sums / _for_each_row(divisor.to(sums), sums)


def normaliser(index: Tensor, size: int, normalise: bool | None) -> Tensor | None:
    """What divides each sum of n terms. Unlike a mean, the quotient still tells n.

    Args:
        index: `[terms]`, the sum that each term belongs to.
        size: The number of sums.
        normalise: False divides by nothing, and True by n + 1. None leaves sums of up to `FEW`
            terms alone, and holds the rest to that size.

    Returns:
        `[size]`, or None if nothing is to be divided.
    """
    if normalise is False:
        return None
    terms_plus_one = index.new_ones(size).index_add(0, index, torch.ones_like(index))
    if normalise:
        return terms_plus_one
    if has_values(terms_plus_one) and terms_plus_one.max() <= FEW + 1:
        return None
    return terms_plus_one.clamp(min=FEW + 1) / (FEW + 1)


def tamed(x: Tensor, dims: int | tuple[int, ...] = -1) -> Tensor:
    """Keep the features of a deep network from overflowing.

    x stays as it is while its root mean square over `dims` is at most `TAME`. Beyond that, the
    result grows as a logarithm.

    >>> tamed(torch.tensor([[3.0], [1e9]])).round()
    tensor([[   3.],
            [1712.]])
    """
    x = x.to(torch.promote_types(x.dtype, torch.float32))
    mean_square = (x / TAME).square().mean(dims, keepdim=True)
    excess = mean_square.clamp(min=1).sqrt()
    return x * ((1 + excess.log()) / excess)


def pool(node_values: Tensor, batch: Batch) -> Tensor:
    """Sum over the nodes of each graph, from `[nodes, …]` to `[graphs, …]`."""
    return sum_into(node_values, batch.batch, batch.num_graphs)


def matches(wanted: Tensor, keys: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Find all index pairs (a, b) with `wanted[a] == keys[b]`.

    Args:
        wanted: Whole numbers, such as the node at which each edge starts.
        keys: Whole numbers, such as the node at which each edge ends.
        size: All those numbers are below it.

    Returns:
        a and b, each `[pairs]`, sorted by a.

    >>> matches(torch.tensor([1, 0]), keys=torch.tensor([0, 1, 1]), size=2)
    (tensor([0, 0, 1]), tensor([1, 2, 0]))
    """
    key_counts = torch.bincount(keys, minlength=size)
    match_counts = key_counts[wanted]  # of each a
    if match_counts.sum() > MAX_WALKS:
        raise InputError(
            f"This model would follow more than {MAX_WALKS:,} walks in one batch, which is the "
            "limit. Use a smaller data.cutoff or recipe.batch_size."
        )
    a = torch.repeat_interleave(match_counts)

    # Once the keys are sorted, the matches of one a are a run. Its n-th pair takes the n-th key.
    first_pair = match_counts.cumsum(0) - match_counts
    place_in_run = torch.arange(len(a), device=a.device) - first_pair[a]
    start_of_run = key_counts.cumsum(0) - key_counts
    b = keys.argsort(stable=True)[start_of_run[wanted[a]] + place_in_run]
    return a, b


def triplets(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """Find all walks k → j → i along two edges that do not go straight back.

    Returns:
        The edge kj of each walk, `[walks]`; its edge ji, `[walks]`; and for each edge of the batch
        the one in the opposite direction, `[edges]`.
    """
    sender, receiver = batch.edge_index
    ji, kj = matches(sender, receiver, len(batch.z))
    # In a small cell k and i can be two images of one node, so the shifts have a say.
    is_same_node = sender[kj] == receiver[ji]
    is_same_image = (batch.shift[kj] + batch.shift[ji]).norm(dim=1) < SAME_IMAGE
    goes_back = is_same_node & is_same_image
    return kj[~goes_back], ji[~goes_back], kj[goes_back]


def _for_each_row(factors: Tensor, values: Tensor) -> Tensor:
    """Shape `[rows]` as `[rows, 1, …, 1]`, so that it broadcasts against `values`."""
    ones = [1] * (values.dim() - 1)
    return factors.view(-1, *ones)
