"""Rattled ethane at every dihedral, labelled by a small force field."""

from itertools import combinations

import numpy as np

from app.errors import require_integer, require_positive
from app.families.labelled import MAX_FRAMES, LabelledSet
from app.families.real import ethane
from app.files.frame import Frame
from app.geometry.graph import Array, Graph, lengths

STRETCH = 15.0  # eV/Å², of a bond
BEND = 2.0  # eV/rad², of an angle
BARRIER = 0.125  # eV; ethane's measured barrier to rotation
STEP = 1e-5  # Å, of the finite differences
ATOMS = 8
NEIGHBOURS = {0: (1, 2, 3, 4), 1: (0, 5, 6, 7)}  # of each carbon, the other carbon first


def energy(pos: Array) -> Array:
    """The force field: Σ k (r − r₀)² + Σ k (θ − θ₀)² + Σ V (1 + cos 3φ) / 18.

    Args:
        pos: `[…, 8, 3]` in Å, with the atoms in the order of `ethane`.

    Returns:
        `[…]` in eV, which is zero for staggered ethane.

    >>> [round(float(energy(ethane(dihedral).pos)), 6) for dihedral in (0, 60)]
    [0.125, 0.0]
    """
    bonds, angles, cosines = _internal_coordinates(pos)
    bonds_at_rest, angles_at_rest, _ = _internal_coordinates(ethane(60).pos)
    stretching = STRETCH * ((bonds - bonds_at_rest) ** 2).sum(-1)
    bending = BEND * ((angles - angles_at_rest) ** 2).sum(-1)
    # cos 3φ = 4 cos³φ − 3 cos φ. Each of the nine dihedrals adds 2 when they are eclipsed.
    twisting = BARRIER * (1 + 4 * cosines**3 - 3 * cosines).sum(-1) / 18
    return stretching + bending + twisting


def rattled_ethane(size: int = 300, noise: float = 0.01, cutoff: float = 1.7) -> LabelledSet:
    """Make frames of ethane with energies and forces. The same arguments give the same frames.

    Args:
        size: The number of frames.
        noise: The standard deviation of each coordinate about the ideal geometry, in Å.
        cutoff: In Å. The default keeps the bonds alone.
    """
    require_integer("data.size", size, 10, MAX_FRAMES)
    require_positive("data.noise", noise)
    rng = np.random.default_rng(0)
    steps = STEP * np.eye(3 * ATOMS).reshape(-1, ATOMS, 3)  # each moves one coordinate
    frames = []
    for dihedral in rng.uniform(0, 120, size):
        ideal = ethane(dihedral)
        pos = ideal.pos + rng.normal(scale=noise, size=(ATOMS, 3))
        forces = (energy(pos - steps) - energy(pos + steps)).reshape(ATOMS, 3) / (2 * STEP)
        labels = {"energy": float(energy(pos))}
        frames.append(Frame(Graph(ideal.z, pos), properties=labels, arrays={"forces": forces}))
    return LabelledSet("rattled ethane", frames, cutoff)


def _internal_coordinates(pos: Array) -> tuple[Array, Array, Array]:
    """The 7 bond lengths, the 12 angles, and the cosines of the 9 H-C-C-H dihedrals."""
    left = [pos[..., atom, :] - pos[..., 0, :] for atom in NEIGHBOURS[0]]
    right = [pos[..., atom, :] - pos[..., 1, :] for atom in NEIGHBOURS[1]]
    bonds = [lengths(bond) for bond in left + right[1:]]

    angles = []
    for carbon_bonds in (left, right):
        for first, second in combinations(carbon_bonds, 2):
            angles.append(np.arccos(_cosine(first, second)))

    axis = left[0]
    left_normals = [np.cross(axis, bond) for bond in left[1:]]
    right_normals = [np.cross(axis, bond) for bond in right[1:]]
    cosines = []
    for left_normal in left_normals:
        for right_normal in right_normals:
            cosines.append(_cosine(left_normal, right_normal))
    return np.stack(bonds, axis=-1), np.stack(angles, axis=-1), np.stack(cosines, axis=-1)


def _cosine(a: Array, b: Array) -> Array:
    return (a * b).sum(-1) / lengths(a) / lengths(b)
