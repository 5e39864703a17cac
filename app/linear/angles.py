"""Columns that see the angles at each atom.

For channels a ≤ b and a power l, an atom with neighbours j and k has

    B_abl = Σ_jk R_a(r_j) R_b(r_k) cosˡ θ_jk = A_al · A_bl,    where A_al = Σ_j R_a(r_j) u_j^⊗l

and u_j is the direction of j. The moments A make the cost linear in the number of neighbours.
With the field G_bl(u) = A_bl · u^⊗l, the gradient by the vector to neighbour j is

    R_a′ u_j G_bl + R_a ∇G_bl,    plus the same with a and b exchanged.
"""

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
    structures = len(edges.sizes)
    count = channels.value.shape[1]
    sides = count, order + 1, count

    def by_structure(of_atoms: Array) -> Array:
        return block_sums(of_atoms, edges.structure, structures, edges.species, elements)

    def summed(groups: Groups, along: Array, across: Array, lever: int) -> Array:
        """Both terms of the gradient, as `[groups, lever, 3, a, l, b]`."""
        first = groups.outer_sums(along, field).reshape(-1, lever, 3, *sides)
        second = groups.outer_sums(across, field_gradient).reshape(-1, lever, count, 3, *sides[1:])
        first += second.swapaxes(2, 3)
        return first

    along = outer(edges.direction, channels.slope)
    vector = edges.direction * edges.distance[:, None]
    # An edge pulls its neighbour one way and its centre the other, in the centre's columns.
    target = edges.neighbour * elements + edges.species[edges.centre]
    pull = -summed(Groups(target, edges.atoms * elements), along, channels.value, 1)
    on_centre = np.arange(edges.atoms) * elements + edges.species
    pull[on_centre] += summed(edges.by_centre, along, channels.value, 1)
    strain = summed(edges.by_centre, outer(vector, along), outer(vector, channels.value), 3)
    strain = by_structure(strain)[:, :, VOIGT_FIRST, VOIGT_SECOND]
    energy = by_structure(products.astype(float))[:, :, None] / 2
    return Rows(
        energy=_as_columns(energy)[:, 0],
        forces=_as_columns(pull.reshape(edges.atoms, elements, 3, *sides)),
        strain=_as_columns(strain),
    )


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
