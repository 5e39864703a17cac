"""Rattled ethane at every torsion, labelled by a small force field."""

from itertools import combinations, product

import numpy as np

from app.errors import require_integer, require_positive
from app.families.labelled import MAX_FRAMES, LabelledSet
from app.families.real import ethane
from app.files.frame import Frame
from app.geometry.graph import Array, Graph, lengths

STRETCH, BEND, BARRIER = 15.0, 2.0, 0.125  # eV/Å², eV/rad², and ethane's measured barrier in eV
STARS = {0: (1, 2, 3, 4), 1: (0, 5, 6, 7)}  # each carbon's neighbours, the other carbon first
STEP = 1e-5  # Å, of the finite differences


def energy(pos: Array) -> Array:
    """Σ k (r − r₀)² + Σ k (θ − θ₀)² + Σ V (1 + cos 3φ) / 18, for positions `[…, 8, 3]`.

    >>> [round(float(energy(ethane(turn).pos)), 6) for turn in (0, 60)]
    [0.125, 0.0]
    """
    (bonds, angles, cosines), (at_rest, open_at_rest, _) = map(_internal, (pos, ethane(60).pos))
    springs = STRETCH * ((bonds - at_rest) ** 2).sum(-1) + BEND * (
        (angles - open_at_rest) ** 2
    ).sum(-1)
    return springs + BARRIER * (1 + 4 * cosines**3 - 3 * cosines).sum(-1) / 18


def rattled_ethane(size: int = 300, noise: float = 0.01, cutoff: float = 1.7) -> LabelledSet:
    require_integer("data.size", size, 10, MAX_FRAMES)
    require_positive("data.noise", noise)
    rng, steps, frames = np.random.default_rng(0), STEP * np.eye(24).reshape(-1, 8, 3), []
    for turn in rng.uniform(0, 120, size):
        ideal = ethane(turn)
        pos = ideal.pos + rng.normal(scale=noise, size=(8, 3))
        forces = (energy(pos - steps) - energy(pos + steps)).reshape(8, 3) / (2 * STEP)
        labels = {"energy": float(energy(pos))}
        frames.append(Frame(Graph(ideal.z, pos), properties=labels, arrays={"forces": forces}))
    return LabelledSet("rattled ethane", frames, cutoff)


def _internal(pos: Array) -> tuple[Array, ...]:
    """The bond lengths, the angles, and the cosines of the nine H-C-C-H torsions."""
    arms = [[pos[..., j, :] - pos[..., i, :] for j in star] for i, star in STARS.items()]
    bonds = [lengths(arm) for arm in arms[0] + arms[1][1:]]
    angles = [np.arccos(_cosine(a, b)) for star in arms for a, b in combinations(star, 2)]
    normals = [[np.cross(arms[0][0], arm) for arm in star[1:]] for star in arms]
    cosines = [_cosine(a, b) for a, b in product(*normals)]
    return tuple(np.stack(values, axis=-1) for values in (bonds, angles, cosines))


def _cosine(a: Array, b: Array) -> Array:
    return (a * b).sum(-1) / lengths(a) / lengths(b)
