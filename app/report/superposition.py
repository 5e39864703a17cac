"""Laying one structure over another, without knowing which of their atoms belong together.

A small triangle of atoms in the first structure is laid on each like triangle of the second. The
best of those placements are then refined by iterative closest points (Besl and McKay 1992).

The misfit is the mean square *root* of the distances. Unlike their squares, this prefers that
most atoms coincide and a few differ, which is how a chemist draws a twist.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array, Graph, lengths
from app.geometry.lattice import images, reduced, wrapped
from app.geometry.motion import best_rotation

COMPARED = 80  # atoms around a triangle, on which a placement is judged
FIXED_ANCHORS = 3  # atoms of the first structure at which a triangle is built
MOVING_ANCHORS = 48  # atoms of the second on which each of those is tried
NEIGHBOURS = 14  # of such an atom, which hold the other two corners
TRIANGLES = 48  # at each such atom: a cube has no more symmetries
GROUP = 4  # atoms, the fewest that surely fix a rotation
REFINED = 6  # placements
ROUNDS = 20
SOFTENING = 0.01  # Å; atoms this close count as coinciding, which keeps their weight finite
OFF_LINE = 0.3  # Å; a corner nearer to the line of the other two would not fix a rotation
OTHER_ELEMENT = 2.0  # Å that count as the distance to an atom of another element, at least


@dataclass(frozen=True)
class Placement:
    """It carries a point p of the first structure to `rotation @ p + shift` in the second."""

    rotation: Array
    shift: Array

    def of(self, points: Array) -> Array:
        return points @ self.rotation.T + self.shift


@dataclass(frozen=True)
class _Patch:
    """The atoms around one atom, which is the first, as `z [atoms]` and `pos [atoms, 3]`."""

    z: Array
    pos: Array


def surroundings(graph: Graph, centre: Array, count: int) -> tuple[Array, Array]:
    """The `count` atoms nearest to a point, periodic images included, the nearest first.

    Returns:
        Their numbers `[atoms]`, and their positions `[atoms, 3]` from the point.
    """
    atoms = np.arange(len(graph))
    offsets = graph.pos - centre
    if graph.periodic:
        lattice = reduced(graph.lattice)
        middle = lattice.sum(axis=0) / 2
        offsets = wrapped(offsets + middle, lattice) - middle
        shifts = images(_cells_around(lattice, count / len(graph))) @ lattice
        offsets = (shifts[:, None] + offsets).reshape(-1, 3)
        atoms = np.tile(atoms, len(shifts))
    nearest = np.argsort(lengths(offsets), kind="stable")[:count]
    return atoms[nearest], offsets[nearest]


def _cells_around(lattice: Array, cells: float) -> Array:
    """How many cells to each side hold a ball of as much room as this many cells."""
    room = cells * np.sqrt(np.linalg.det(lattice @ lattice.T))
    radius = room ** (1 / len(lattice))  # too large by half, as atoms fill a cell unevenly
    return np.rint(radius / lengths(lattice)).astype(int).clip(min=int(cells > 0.05))


def superposition(fixed: Graph, moving: Graph, centre: Array) -> Placement:
    """The rigid motion, never a mirroring, under which most atoms near `centre` coincide.

    Args:
        fixed: The first structure.
        moving: The second, with any numbering of its atoms and in any cell.
        centre: `[3]`, a point of the first structure, in Å.
    """
    shared = np.intersect1d(fixed.z, moving.z)
    if not len(shared):
        fixed = replace(fixed, z=np.zeros_like(fixed.z))
        moving = replace(moving, z=np.zeros_like(moving.z))
        shared = fixed.z[:1]
    rarest = min(shared, key=lambda element: np.count_nonzero(moving.z == element))
    anchors = np.flatnonzero(fixed.z == rarest)
    anchors = anchors[np.argsort(lengths(fixed.pos[anchors] - centre), kind="stable")]
    patches = [_patch(fixed, anchor, COMPARED) for anchor in anchors[:FIXED_ANCHORS]]
    targets = [_patch(moving, anchor, 3 * COMPARED) for anchor in _most_alike(moving, patches)]
    trials = []
    for target in targets:
        tree = cKDTree(_with_elements(target.pos, target.z))
        for patch in patches:
            for misfit, placement in _best_starts(patch, target, tree):
                trials.append((misfit, placement, patch, tree))
    trials.sort(key=lambda trial: round(trial[0], 3))
    refined = [_refined(*trial[1:]) for trial in trials[:REFINED]]
    return min(refined, key=lambda trial: round(trial[0], 3))[1]


def least_motion(before: Array, after: Array) -> Placement:
    """The rigid motion that leaves most atoms in place, and none if half of them are so already.

    Args:
        before: `[atoms, 3]`, in Å.
        after: The same atoms after a move, which may include a drift of the whole.
    """
    at_rest = Placement(np.eye(3), np.zeros(3))
    if np.mean(lengths(after - before) < SOFTENING) >= 0.5:
        return at_rest
    tree = cKDTree(before)
    anchors = before[:: 1 + len(before) // MOVING_ANCHORS]
    placements = [at_rest]
    for group in tree.query(anchors, k=range(1, 1 + min(GROUP, len(before))))[1]:
        placement = _fitted(before[group], after[group], np.ones(len(group)))
        for _ in range(ROUNDS):
            placement = _fitted(before, after, _weights(lengths(placement.of(before) - after)))
        placements.append(placement)
    return min(placements, key=lambda each: round(_misfit(lengths(each.of(before) - after)), 3))


def _patch(graph: Graph, anchor: int, size: int) -> _Patch:
    atoms, offsets = surroundings(graph, graph.pos[anchor], size)
    return _Patch(graph.z[atoms], graph.pos[anchor] + offsets)


def _most_alike(graph: Graph, patches: list[_Patch]) -> Array:
    """The atoms whose nearest neighbours are most like those of some patch's first atom."""
    candidates = np.flatnonzero(graph.z == patches[0].z[0])
    if len(candidates) <= MOVING_ANCHORS:
        return candidates
    pos = graph.pos
    shifts = np.zeros((1, 3))
    if graph.periodic:
        lattice = reduced(graph.lattice)
        pos = wrapped(pos, lattice)
        shifts = images(np.ones(len(lattice), int)) @ lattice
    count = min(NEIGHBOURS, len(patches[0].z))
    tree = cKDTree((shifts[:, None] + pos).reshape(-1, 3))
    distances, _ = tree.query(pos[candidates], k=range(1, count + 1))
    wanted = [lengths(patch.pos[:count] - patch.pos[0]) for patch in patches]
    mismatch = np.min([np.abs(distances - own).sum(axis=1) for own in wanted], axis=0)
    return candidates[np.argsort(mismatch, kind="stable")[:MOVING_ANCHORS]]


def _best_starts(patch: _Patch, target: _Patch, tree: cKDTree) -> Iterator[tuple[float, Placement]]:
    """The two best ways to lay the patch's triangle on one of the target's, with their misfits."""
    corners = _triangle(patch)
    arms = patch.pos[corners] - patch.pos[0]  # [2, 3]
    near = np.arange(min(len(target.z), NEIGHBOURS + 1))
    pairs = np.stack(np.meshgrid(near, near), axis=-1).reshape(-1, 2)
    target_arms = target.pos[pairs] - target.pos[0]  # [pairs, 2, 3]
    mismatch = np.abs(_sides(target_arms) - _sides(arms)).sum(axis=1)
    mismatch += OTHER_ELEMENT * (target.z[pairs] != patch.z[corners]).sum(axis=1)
    rotations = best_rotation(arms, target_arms[np.argsort(mismatch)[:TRIANGLES]], 1)
    laid = (patch.pos - patch.pos[0]) @ rotations.mT + target.pos[0]
    distances, _ = tree.query(_with_elements(laid, patch.z))
    misfits = np.array([_misfit(row) for row in distances])
    for best in np.argsort(misfits, kind="stable")[:2]:
        shift = target.pos[0] - rotations[best] @ patch.pos[0]
        yield float(misfits[best]), Placement(rotations[best], shift)


def _triangle(patch: _Patch) -> list[int]:
    """The two further corners of the smallest triangle on the first atom and its nearest."""
    if len(patch.z) == 1:
        return [0, 0]
    arms = patch.pos - patch.pos[0]
    is_off_line = lengths(np.cross(arms, arms[1])) > OFF_LINE * lengths(arms[1])
    if not is_off_line.any():
        return [1, 1]
    two_sides = lengths(arms) + lengths(arms - arms[1])
    return [1, int(np.where(is_off_line, two_sides, np.inf).argmin())]


def _sides(arms: Array) -> Array:
    """`[…, 3]`, of the triangles that two arms `[…, 2, 3]` span."""
    across = arms[..., :1, :] - arms[..., 1:, :]
    return lengths(np.concatenate([arms, across], axis=-2))


def _refined(placement: Placement, patch: _Patch, tree: cKDTree) -> tuple[float, Placement]:
    distances, partners = tree.query(_with_elements(placement.of(patch.pos), patch.z))
    for _ in range(ROUNDS):
        placement = _fitted(patch.pos, tree.data[partners, :3], _weights(distances))
        distances, partners = tree.query(_with_elements(placement.of(patch.pos), patch.z))
    return _misfit(distances), placement


def _fitted(source: Array, target: Array, weights: Array) -> Placement:
    """It minimises Σ w ‖R s + shift − t‖²."""
    source_middle = np.average(source, axis=0, weights=weights)
    target_middle = np.average(target, axis=0, weights=weights)
    weighted = weights[:, None] * (source - source_middle)
    rotation = best_rotation(weighted, target - target_middle, 1)
    return Placement(rotation, target_middle - rotation @ source_middle)


def _misfit(distances: Array) -> float:
    return float(np.sqrt(distances + SOFTENING).mean())


def _weights(distances: Array) -> Array:
    """With these, least squares lowers the misfit: w d² is about √d."""
    return (distances + SOFTENING) ** -1.5


def _with_elements(pos: Array, z: Array) -> Array:
    """`[…, atoms, 4]`, where the fourth coordinate keeps the elements apart."""
    apart = np.broadcast_to(OTHER_ELEMENT * z, pos.shape[:-1])
    return np.concatenate([pos, apart[..., None]], axis=-1)
