"""Rotors on a straight chain: n equal bonds about its axis, as in a methyl group.

An n-fold rotor has no moment about that axis below tensor order n.
"""

from collections.abc import Sequence

import numpy as np

from app.families.shapes import circle
from app.families.suite.construction import C, H, Rng, attached, bond, rod
from app.geometry.graph import Array, Graph
from app.geometry.motion import rotation_about


def arms(fold: int, turn: float, radius: float, height: float) -> Array:
    """The bonds `[fold, 3]` of a rotor about z, in Å. The first lies `turn` degrees from x."""
    return circle(turn + np.arange(fold) * 360 / fold, radius, height)


def rotor(
    folds: tuple[int, int],
    size: int,
    turn: float,
    spacing: float = 1.5,
    radius: float = 1.03,
    height: float = 0.38,
    z: int = H,
) -> Graph:
    """A rotor on each end of a straight chain of carbons.

    The defaults are those of ethane, which is `rotor((3, 3), 2, turn=60)`.

    Args:
        folds: The number of atoms in the lower rotor, and in the upper one.
        size: The number of atoms in the chain.
        turn: The dihedral between the two rotors, in degrees.
        spacing: The bond length in the chain, in Å.
        radius: The distance of a rotor's atoms from the axis, in Å.
        height: How far they lie beyond the chain's end, in Å.
        z: Their atomic number.
    """
    lower = arms(folds[0], 0, radius, -height)
    upper = arms(folds[1], turn, radius, height)
    with_lower = attached(rod(size, spacing), 0, lower, z)
    return attached(with_lower, size - 1, upper, z)


def random_rotors(
    folds: tuple[int, int], size: int, dihedrals: tuple[float, ...], rng: Rng
) -> list[Graph]:
    """A `rotor` for each of the `dihedrals`, in degrees. All share one draw of the lengths."""
    spacing = bond(rng)
    radius = rng.uniform(0.95, 1.1)
    height = rng.uniform(0.3, 0.55)
    return [rotor(folds, size, dihedral, spacing, radius, height) for dihedral in dihedrals]


def tripod(fold: int, length: float, angle: float) -> Array:
    """Bonds `[fold, 3]` of `length` Å, at `angle` degrees to a bond that comes from below."""
    lean = np.radians(180 - angle)
    return circle(np.arange(fold) * 360 / fold, length * np.sin(lean), length * np.cos(lean))


def twisted(
    bonds: Sequence[float], end: Array, z_end: Sequence[int], turn: float, z_chain: int = C
) -> Graph:
    """A straight chain along z with the same group of atoms on each end, without edges.

    Args:
        bonds: The bond lengths of the chain, in Å.
        end: The group's positions `[atoms, 3]` in Å, relative to the chain's upper end.
        z_end: The group's atomic numbers.
        turn: The dihedral between the two groups, in degrees.
        z_chain: The atomic number of the chain's atoms.
    """
    chain = np.outer(np.cumsum([0, *bonds]), [0, 0, 1])
    lower = end * (1, 1, -1)
    upper = chain[-1] + end @ rotation_about([0, 0, 1], turn).T
    z = [*[z_chain] * len(chain), *z_end, *z_end]
    return Graph.from_arrays(z, np.vstack([chain, lower, upper]))


def phenyl() -> Array:
    """Five carbons and five hydrogens, `[10, 3]` in Å, above the carbon that carries the ring."""
    spokes = circle(np.arange(1, 6) * 60 - 90)[:, [0, 2, 1]]
    return np.vstack([1.39 * spokes, 2.47 * spokes]) + np.array([0, 0, 1.39])
