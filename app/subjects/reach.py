"""How far a network really looks, in hops and in Å, measured from its pooled outputs alone."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np
import torch

from app.config.blame import CodeError, blaming
from app.families.shapes import chain, circle, plain
from app.geometry.graph import Array, Graph, Pair
from app.geometry.motion import displaced
from app.subjects.batching import to_batch
from app.subjects.building import embed
from app.subjects.network import NetworkSubject
from app.subjects.probes import with_bonds_alone
from app.subjects.separation import separation

MOST_HOPS = 12  # that are looked for
CUTOFFS = np.arange(10, 251) / 10  # Å; a network that hears atoms beyond the last is global
OUTSIDE = 0.01  # Å added to each, so that an atom at a round cutoff is outside it


def hops_heard(subject: NetworkSubject, most: int) -> int | None:
    """A node that looks t hops ties together two atoms that are up to 2t hops apart.

    Second derivatives show that for positions, however faint it is. Marked helices show it for
    elements too, and under a head that follows the pooling. None if the outputs are unreliable.
    """
    far = 2 * most + 1
    least = (_coupled_bonds(subject, 2 * max(most, MOST_HOPS) + 1) + 1) // 2
    for distance in range(far - 1, 2 * least, -1):
        pair = with_bonds_alone(marked_helices(distance, far), subject)
        heard = separation(subject, pair).separated
        if heard is not False:
            return None if heard is None else (distance + 1) // 2
    return least


def hears_across(subject: NetworkSubject, gap: float) -> bool | None:
    """Whether two parts that no edge joins hear each other at `gap` Å. None if it is unreliable.

    Nothing is turned, so an error of rotation plays no part.
    """
    exact = replace(subject, rotation_error=0.0) if subject.averaged else subject
    return separation(exact, parts_apart(gap + OUTSIDE)).separated


def own_cutoff(subject: NetworkSubject) -> float | None:
    """The distance in Å from which two unconnected parts go unheard. None if there is none."""
    on_our_edges = replace(subject.declaring(cutoff=None), rotation_error=0.0)
    if hears_across(on_our_edges, CUTOFFS[-1]):
        return None
    first = bisect_left(CUTOFFS.tolist(), True, key=lambda gap: not hears_across(on_our_edges, gap))
    return float(CUTOFFS[first])


def marked_helices(distance: int, far: int) -> Pair:
    """Two marks on a uniform helix, `distance` or `far` hops apart, and `far` from its ends.

    The pooled outputs differ only if some node hears both marks, whatever follows the pooling.
    """
    size = 3 * far + 1
    return Pair((_helix(size, [far, far + distance]), _helix(size, [far, 2 * far])))


def parts_apart(gap: float) -> Pair:
    """Two unconnected bent chains, whose closest atoms are `gap` Å apart or four times as far."""
    left = np.array([(0, 0, 0), (-0.8, 0.3, 0), (-1.3, -0.2, 0.5)])
    right = np.array([(0, 0, 0), (0.7, 0.1, -0.5), (1.4, 0.6, -0.3)])
    edges = [(0, 1), (1, 2), (3, 4), (4, 5)]
    near, far = (plain([*left, *np.add(right, (x, 0, 0))], edges) for x in (gap, 4 * gap))
    return Pair((near, far), oriented=True)


def _helix(size: int, marks: list[int]) -> Graph:
    steps = np.arange(size)
    marked = np.isin(steps, marks)
    pos = circle(70.0 * steps) * np.where(marked, 1.3, 0.8)[:, None]
    pos[:, 2] = 0.6 * steps
    return replace(chain(pos), z=np.where(marked, 8, 6))


def _coupled_bonds(subject: NetworkSubject, far: int) -> int:
    """Along how many bonds the gradient depends on the position of a chain's first atom.

    Beyond a network's reach that derivative is exactly zero. A head after the pooling couples all
    atoms, so a chain that is coupled to its end tells nothing, and gives 0.
    """
    helix = _helix(far + 1, [])
    helix = displaced(helix, np.random.default_rng(0).uniform(-0.02, 0.02, helix.pos.shape))
    graph = subject.as_seen(with_bonds_alone(Pair((helix, helix)), subject)).graphs[0]
    try:
        derivatives = _second_derivatives(subject.networks[0], graph)
    except CodeError:  # the check of its gradients reports that
        return 0
    is_coupled = np.abs(derivatives).max(axis=1) > 0
    first_free = int(is_coupled.argmin())
    if is_coupled[first_free:].any() or not np.isfinite(derivatives).all():
        return 0
    return max(first_free - 1, 0)


def _second_derivatives(network: torch.nn.Module, graph: Graph) -> Array:
    """Of a mixture of the outputs, by the first atom's position and by each: `[nodes, 3]`."""
    batch = to_batch([graph], torch.float64)
    pos = batch.pos.requires_grad_()
    batch.pos = pos.clone()  # which the model may change in place
    with torch.enable_grad():
        output = embed(network, batch)
        mixture = torch.tensor(np.random.default_rng(0).normal(size=output.shape))
        with blaming(type(network), "failed in the backward pass"):
            [gradient] = torch.autograd.grad((output * mixture).sum(), pos, create_graph=True)
            [derivatives] = torch.autograd.grad(gradient[0].sum(), pos)
    return derivatives.numpy()
