"""Columns that see the angles at each atom.

For channels a ≤ b and a power l, an atom with neighbours j and k has

    B_abl = Σ_jk R_a(r_j) R_b(r_k) cosˡ θ_jk = A_al · A_bl,    where A_al = Σ_j R_a(r_j) u_j^⊗l

and u_j is the direction of j. The moments A make the cost linear in the number of neighbours.
With the field G_bl(u) = A_bl · u^⊗l, the gradient by the vector to neighbour j is

    R_a′ u_j G_bl + R_a ∇G_bl,    plus the same with a and b exchanged.
"""

from typing import NamedTuple

import numpy as np

from app.geometry.graph import Array
from app.linear.edges import Edges, Groups, outer
from app.linear.radial import Radial
from app.linear.rows import VOIGT_FIRST, VOIGT_SECOND, Rows, block_sums


def angle_rows(edges: Edges, channels: Radial, order: int, elements: int) -> Rows:
    """Σ B_abl over the atoms of each element.

    Args:
        edges: The edges.
        channels: The functions R_a, which may depend on both elements of an edge.
        order: The highest power l of the cosine, which is the tensor order of the moments.
        elements: The number of elements.

    Returns:
        Columns by the centre's element, then by a ≤ b as in `np.triu_indices`, then by l.
    """
    products, field, field_gradient = _fields(edges, channels.value, order)
    gradient = _Gradient(
        outer(edges.direction, channels.slope), channels.value, field, field_gradient
    )
    sides = products.shape[1:]
    structures = len(edges.sizes)
    energy = block_sums(
        products.astype(float), edges.structure, structures, edges.species, elements
    )
    forces = _forces(edges, gradient, elements).reshape(edges.atoms, elements, 3, *sides)
    strain = _strain(edges, gradient, elements).reshape(structures, elements, 6, *sides)
    return Rows(_as_columns(energy[:, :, None] / 2)[:, 0], _as_columns(forces), _as_columns(strain))


class _Gradient(NamedTuple):
    """The factors of both terms on each edge. Their products are never formed edge by edge."""

    along: Array  # u R_a′, [edges, 3 · a]
    across: Array  # R_a, [edges, a]
    field: Array  # G, [edges, l · b]
    field_gradient: Array  # ∇G, [edges, 3 · l · b]

    def summed(self, groups: Groups) -> Array:
        """`[groups, 3, a, l · b]`."""
        count = self.across.shape[1]
        first = groups.outer_sums(self.along, self.field).reshape(groups.count, 3, count, -1)
        second = groups.outer_sums(self.across, self.field_gradient)
        first += second.reshape(groups.count, count, 3, -1).swapaxes(1, 2)
        return first


def _forces(edges: Edges, gradient: _Gradient, elements: int) -> Array:
    """An edge pulls its centre one way and its neighbour the other, in the centre's columns."""
    on_neighbour = edges.neighbour * elements + edges.species[edges.centre]
    forces = -gradient.summed(Groups(on_neighbour, edges.atoms * elements))
    on_centre = np.arange(edges.atoms) * elements + edges.species
    forces[on_centre] += gradient.summed(edges.by_centre)
    return forces


def _strain(edges: Edges, gradient: _Gradient, elements: int) -> Array:
    """Σ vector ⊗ gradient over each structure's edges: `[structures · elements, 6, a, l · b]`."""
    count = gradient.across.shape[1]
    shape = len(edges.sizes) * elements, 6, count, gradient.field.shape[1]
    strain = np.zeros(shape, gradient.field.dtype)
    vector = edges.direction * edges.distance[:, None]
    group = (edges.structure * elements + edges.species)[edges.centre]
    is_periodic = edges.is_periodic[edges.structure[edges.centre]]
    for number in np.unique(group[is_periodic]):
        chosen = np.flatnonzero(group == number)
        along, across, field, field_gradient = (factor[chosen] for factor in gradient)
        first = (outer(vector[chosen], along).T @ field).reshape(3, 3, count, -1)
        second = (outer(vector[chosen], across).T @ field_gradient).reshape(3, count, 3, -1)
        strain[number] = (first + second.swapaxes(1, 2))[VOIGT_FIRST, VOIGT_SECOND]
    return strain


def _fields(edges: Edges, channels: Array, order: int) -> tuple[Array, Array, Array]:
    """B as `[atoms, a, l, b]`; and on each edge G as `[l · b]` and ∇G as `[3 · l · b]`."""
    groups = edges.by_centre
    count = channels.shape[1]
    weights = groups.padded(channels)
    products = np.empty((edges.atoms, count, order + 1, count), channels.dtype)
    # The moment of order l, contracted with all but one of its l directions.
    open_field = np.zeros((len(channels), 3, order + 1, count), channels.dtype)
    density = weights.sum(axis=1)
    products[:, :, 0] = density[:, :, None] * density[:, None]
    tensor = np.ones((len(channels), 1), channels.dtype)
    lower = groups.padded(tensor)
    for power in range(1, order + 1):
        tensor = outer(tensor, edges.direction)
        padded = groups.padded(tensor)
        moment = padded.mT @ weights
        products[:, :, power] = moment.mT @ moment
        contracted = lower @ moment.reshape(edges.atoms, -1, 3 * count)
        open_field[:, :, power] = groups.unpadded(contracted).reshape(-1, 3, count)
        lower = padded
    flat = open_field.reshape(len(channels), 3, (order + 1) * count)
    field = np.einsum("ex,exn->en", edges.direction, flat)
    # Only the part across the edge turns it: ∇G = l (open field − G u) / r.
    gradient = flat.reshape(len(channels), 3 * field.shape[1]) - outer(edges.direction, field)
    gradient *= np.tile(np.repeat(np.arange(order + 1, dtype=channels.dtype), count), 3)
    gradient /= edges.distance[:, None]
    field[:, :count] = density[edges.centre]
    return products, field, gradient


def _as_columns(terms: Array) -> Array:
    """From `[owners, elements, components, a, l, b]` to `[owners, components, columns]`."""
    owners, _, components, count, powers, _ = terms.shape
    first, second = np.triu_indices(count)
    place = np.arange(count * powers * count).reshape(count, powers, count)
    flat = terms.reshape(*terms.shape[:3], -1)
    symmetric = flat.take(place[first, :, second].ravel(), axis=3)
    symmetric += flat.take(place[second, :, first].ravel(), axis=3)
    return symmetric.swapaxes(1, 2).reshape(owners, components, -1)
