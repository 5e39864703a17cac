"""How far a network really looks, in hops and in Å, measured from its pooled outputs alone."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np
import torch

from app.config.blame import CodeError, blaming
from app.families.shapes import chain, circle, plain
from app.geometry.graph import Array, Graph, Pair
from app.geometry.motion import displaced
from app.subjects.building import embed
from app.subjects.network import NetworkSubject, differentiable_batch
from app.subjects.probes import with_bonds_alone
from app.subjects.separation import separation

MOST_HOPS = 12  # that are looked for
CUTOFFS = np.arange(10, 251) / 10  # Å; a network that hears atoms beyond the last is global
OUTSIDE = 0.01  # Å added to each, so that an atom at a round cutoff is outside it


def hops_heard(subject: NetworkSubject, most: int) -> int | None:
    """Measure how many hops a network looks.

    A node that looks t hops couples two atoms that are up to 2t hops apart. Second derivatives
    show that for positions, however faint it is. Marked helices show it for elements too, and
    under a head that follows the pooling.

    Args:
        subject: The network.
        most: The most hops that the marked helices look for.

    Returns:
        The hops, or None if its outputs are unreliable.
    """
    coupled_bonds = _coupled_bonds(subject, 2 * max(most, MOST_HOPS) + 1)
    by_derivatives = _hops_to_couple(coupled_bonds)

    far = 2 * most + 1
    for distance in range(far - 1, 2 * by_derivatives, -1):
        pair = with_bonds_alone(marked_helices(distance, far), subject)
        is_heard = separation(subject, pair).separated
        if is_heard is None:
            return None
        if is_heard:
            return _hops_to_couple(distance)
    return by_derivatives


def _hops_to_couple(bonds: int) -> int:
    """The node halfway between two atoms hears both first."""
    return (bonds + 1) // 2


def hears_across(subject: NetworkSubject, gap: float) -> bool | None:
    """Whether two parts that no edge joins hear each other at `gap` Å. None if it is unreliable."""
    if subject.averaged:  # nothing is rotated here, so its error of rotation plays no part
        subject = replace(subject, rotation_error=0.0)
    return separation(subject, parts_apart(gap + OUTSIDE)).separated


def measured_cutoff(subject: NetworkSubject) -> float | None:
    """The distance in Å from which two unconnected parts go unheard. None for a global model."""
    on_our_edges = replace(subject.declaring(cutoff=None), rotation_error=0.0)
    if hears_across(on_our_edges, CUTOFFS[-1]):
        return None

    def is_unheard(gap: float) -> bool:
        return not hears_across(on_our_edges, gap)

    first_unheard = bisect_left(CUTOFFS.tolist(), True, key=is_unheard)
    return float(CUTOFFS[first_unheard])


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
    along_x = np.array([1, 0, 0])
    near = plain([*left, *(right + gap * along_x)], edges)
    far = plain([*left, *(right + 4 * gap * along_x)], edges)
    return Pair((near, far), oriented=True)


def _helix(size: int, marks: list[int]) -> Graph:
    """A helix of carbons. The atoms `marks` are oxygens, and lie further from its axis."""
    steps = np.arange(size)
    is_marked = np.isin(steps, marks)
    radii = np.where(is_marked, 1.3, 0.8)
    pos = circle(70.0 * steps) * radii[:, None]
    pos[:, 2] = 0.6 * steps
    return replace(chain(pos), z=np.where(is_marked, 8, 6))


def _coupled_bonds(subject: NetworkSubject, far: int) -> int:
    """Along how many bonds the gradient depends on the position of a chain's first atom.

    Beyond a network's reach that derivative is exactly zero. A head after the pooling couples all
    atoms, so a chain that is coupled to its end tells nothing, and gives 0.
    """
    helix = _helix(far + 1, [])
    shake = np.random.default_rng(0).uniform(-0.02, 0.02, helix.pos.shape)  # Å; breaks its symmetry
    helix = displaced(helix, shake)
    pair = with_bonds_alone(Pair((helix, helix)), subject)
    graph = subject.as_seen(pair).graphs[0]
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
    batch, pos = differentiable_batch([graph], torch.float64)
    with torch.enable_grad():
        output = embed(network, batch)
        mixture = torch.tensor(np.random.default_rng(0).normal(size=output.shape))
        with blaming(type(network), "failed in the backward pass"):
            [gradient] = torch.autograd.grad((output * mixture).sum(), pos, create_graph=True)
            [derivatives] = torch.autograd.grad(gradient[0].sum(), pos)
    return derivatives.numpy()
