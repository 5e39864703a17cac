"""Alignment of periodic structures, whatever their basis, origin and wrapping."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np
from scipy.spatial import cKDTree

from app.errors import InputError
from app.geometry.graph import Array, Graph, lengths
from app.geometry.lattice import cells_within, fractional, images, wrapped
from app.oracle.matching.alignment import (
    ANCHOR_SLACK,
    GUESS_SLACK,
    Alignment,
    best_rotation,
    determinants,
    one_to_one,
)
from app.oracle.matching.cloud import search_points

MAX_NEAR_MISS_ATOMS = 1_000_000  # a supercell can be laid on itself in 48 ways for each atom


def crystal_alignments(
    a: Graph, b: Graph, group: str, tolerance: float, attempts: int | None = None
) -> Iterator[Alignment]:
    """Ways to lay `a` on `b` up to lattice vectors. Both graphs must come from `connect`."""
    if a.lattice.shape != b.lattice.shape or not np.array_equal(np.sort(a.z), np.sort(b.z)):
        return
    if _distance_error(a, b) > 2 * tolerance:
        return
    anchor, partners = _rarest_atom(a, b, tolerance)
    shifts = images(np.ones(len(b.lattice), int)) @ b.lattice
    copies = (shifts[:, None] + wrapped(b.pos, b.lattice)).reshape(-1, 3)
    tree = cKDTree(search_points(np.tile(b.z, len(shifts)), copies), balanced_tree=False)
    near_misses = 0
    for determinant in determinants(group):
        guesses = _guesses(a, b, anchor, partners, determinant, tolerance)
        for partner, rotation in islice(guesses, attempts):
            moved = (a.pos - a.pos[anchor]) @ rotation.T + b.pos[partner]
            mapping = _partners(tree, search_points(a.z, wrapped(moved, b.lattice)), tolerance)
            if mapping is None:
                continue
            if (fit := _fit(a, b, mapping, moved, rotation, determinant)).error <= tolerance:
                yield fit
            elif (near_misses := near_misses + 1) * len(a) > MAX_NEAR_MISS_ATOMS:
                raise InputError(
                    f"These crystals miss each other by about the tolerance ({fit.error:.2g} Å "
                    f"against {tolerance:g}) in too many ways to try. Change --tolerance."
                )


def _distance_error(a: Graph, b: Graph) -> float:
    """How far the sorted edge lengths differ. An edge that one graph lacks counts as the cutoff."""
    reach, size = min(a.cutoff or 0, b.cutoff or 0), max(g.edge_index.shape[1] for g in (a, b))
    first, second = (
        np.sort(np.append(g.edge_lengths(), np.full(size, reach)).clip(max=reach))[:size]
        for g in (a, b)
    )
    return float(np.abs(first - second).max(initial=0))


def _guesses(
    a: Graph, b: Graph, anchor: int, partners: Array, determinant: int, tolerance: float
) -> Iterator[tuple[int, Array]]:
    rotations = None
    for partner in partners.tolist():
        if rotations is None or len(a.lattice) == 1:  # else the lattice alone fixes them
            rotations = list(_rotations(a, b, anchor, partner, determinant, tolerance))
        yield from ((partner, rotation) for rotation in rotations)


def _rarest_atom(a: Graph, b: Graph, tolerance: float) -> tuple[int, Array]:
    """The atom of `a` that the fewest atoms of `b` resemble, such as one beside a defect."""
    reach = min(a.cutoff or 0, b.cutoff or 0)
    # Σ (cutoff − d) does not jump when rounding adds or drops an edge.
    crowding, others = (
        np.bincount(g.edge_index[0], np.maximum(reach - g.edge_lengths(), 0), len(g))
        for g in (a, b)
    )
    slack = (
        2 * tolerance * (1 + max(np.bincount(g.edge_index[0], minlength=1).max() for g in (a, b)))
    )
    spacing = max(crowding.max(), others.max()) + 2 * slack
    keys, other_keys = a.z * spacing + crowding, b.z * spacing + others
    ranked = np.sort(other_keys)
    anchor = np.argmin(ranked.searchsorted(keys + slack) - ranked.searchsorted(keys - slack))
    error = np.abs(other_keys - keys[anchor])
    return int(anchor), np.argsort(error)[: np.count_nonzero(error <= slack)]


def _rotations(
    a: Graph, b: Graph, anchor: int, partner: int, determinant: int, tolerance: float
) -> Iterator[Array]:
    """Rotations that take the basis of `a` to a basis of `b`."""
    basis, slack = a.lattice, ANCHOR_SLACK * tolerance
    if np.abs(np.sort(lengths(basis)) - np.sort(lengths(b.lattice))).max() > slack:
        return  # reduced bases of one lattice have the same lengths
    steps = images(cells_within(b.lattice, lengths(basis).max() + slack)) @ b.lattice
    choices = [steps[np.abs(lengths(steps) - length) <= slack] for length in lengths(basis)]
    if len(basis) == 1:  # a wire can still turn about its axis, which one atom fixes
        across, others = _across(a, anchor), _across(b, partner)
        farthest = across[lengths(across).argmax()]
        basis = np.vstack([basis, farthest])
        choices.append(others[np.abs(lengths(others) - lengths(farthest)) <= slack])
    for target in map(np.array, product(*choices[:2])):
        rotation = best_rotation(basis[:2], target, determinant)
        turned = a.lattice @ rotation.T
        if lengths(turned - _nearest_lattice_vectors(turned, b.lattice)).max() <= slack * (
            lengths(a.lattice).max() / lengths(a.lattice).min()
        ):
            yield rotation


def _across(wire: Graph, atom: int) -> Array:
    """The parts of the arms from `atom`, and of the node vectors, that leave the axis."""
    arms = np.vstack([wire.pos - wire.pos[atom], *([] if wire.vectors is None else [wire.vectors])])
    return arms - fractional(arms, wire.lattice) @ wire.lattice


def _partners(tree: cKDTree, points: Array, tolerance: float) -> Array | None:
    for sample in (points[:: 1 + len(points) // 16], points):
        distance, found = tree.query(sample, distance_upper_bound=GUESS_SLACK * tolerance)
        if found.max() == tree.n:
            return None
    mapping = found % len(points)
    if np.bincount(mapping).max() == 1:
        return mapping
    return one_to_one(tree, points, min(distance.max(), ANCHOR_SLACK * tolerance) + tolerance)


def _fit(
    a: Graph, b: Graph, mapping: Array, moved: Array, guess: Array, determinant: int
) -> Alignment:
    """Fit the atoms, the lattice vectors and the node vectors together."""
    partners = b.pos[mapping] + _nearest_lattice_vectors(moved - b.pos[mapping], b.lattice)
    basis = _nearest_lattice_vectors(a.lattice @ guess.T, b.lattice)
    source = np.vstack([a.pos - a.pos.mean(axis=0), a.lattice, a.vectors_or_zeros()])
    target = np.vstack([partners - partners.mean(axis=0), basis, b.vectors_or_zeros()[mapping]])
    rotation = best_rotation(source, target, determinant)
    translation = partners.mean(axis=0) - rotation @ a.pos.mean(axis=0)
    error = float(lengths(source @ rotation.T - target).max())
    whole_lattice = round(abs(np.linalg.det(fractional(basis, b.lattice)))) == 1
    return Alignment(rotation, translation, mapping, error if whole_lattice else np.inf)


def _nearest_lattice_vectors(vectors: Array, lattice: Array) -> Array:
    return np.round(fractional(vectors, lattice)) @ lattice
