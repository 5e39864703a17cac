"""Columns that see only distances: a pair potential, and an embedding as in Finnis–Sinclair."""

import numpy as np

from app.linear.edges import Edges
from app.linear.radial import Radial
from app.linear.rows import Rows, block_sums, central_rows

LEAST_DENSITY = 0.01  # under the root, so that its slope stays finite as the last neighbour leaves


def pair_rows(edges: Edges, radial: Radial, elements: int) -> Rows:
    """Σ R_n(r) over all pairs of atoms, with a block of columns for each pair of elements.

    Args:
        edges: The edges.
        radial: The functions R_n. They must be the same for an edge and its reverse.
        elements: The number of elements. Blocks are in the order of `np.tril_indices`.
    """
    first = edges.species[edges.centre]
    second = edges.species[edges.neighbour]
    high = np.maximum(first, second)
    block = high * (high + 1) // 2 + np.minimum(first, second)
    blocks = elements * (elements + 1) // 2
    structure = edges.structure[edges.centre]
    # Each pair has two edges. Sums over a whole structure need double precision.
    energy = block_sums(radial.value.astype(float) / 2, structure, len(edges.sizes), block, blocks)
    return central_rows(edges, energy, radial.slope / 2, block, blocks)


def embedding_rows(edges: Edges, radial: Radial, elements: int) -> Rows:
    """Σ √ρ_n over the atoms of each element, where ρ_n = Σ R_n(r) over an atom's neighbours.

    Args:
        edges: The edges.
        radial: The functions R_n, which must not be negative.
        elements: The number of elements.
    """
    density = edges.by_centre.padded(radial.value).sum(axis=1)
    root = np.sqrt(density + LEAST_DENSITY)
    of_atoms = root.astype(float) - np.sqrt(LEAST_DENSITY)
    energy = block_sums(of_atoms, edges.structure, len(edges.sizes), edges.species, elements)
    slope = radial.slope / (2 * root[edges.centre])
    return central_rows(edges, energy, slope, edges.species[edges.centre], elements)
