"""Stars on a straight chain. An n-fold star has no moment about its axis below order n."""

from collections.abc import Sequence

import numpy as np

from app.families.shapes import circle
from app.families.suite.construction import C, H, Rng, attached, bond, rod
from app.geometry.graph import Array, Graph
from app.geometry.motion import rotation_about


def arms(fold: int, turn: float, radius: float, height: float) -> Array:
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
    """A star on each end of a chain of `size` atoms, the second turned by `turn` degrees.

    The defaults are those of ethane, which is `rotor((3, 3), 2, turn=60)`.
    """
    first = attached(rod(size, spacing), 0, arms(folds[0], 0, radius, -height), z)
    return attached(first, size - 1, arms(folds[1], turn, radius, height), z)


def random_rotors(
    folds: tuple[int, int], size: int, turns: tuple[float, ...], rng: Rng
) -> list[Graph]:
    shape = bond(rng), rng.uniform(0.95, 1.1), rng.uniform(0.3, 0.55)
    return [rotor(folds, size, turn, *shape) for turn in turns]


def tripod(fold: int, length: float, angle: float) -> Array:
    """`fold` bonds that lean upwards, at `angle` degrees to a bond that comes from below."""
    lean = np.radians(180 - angle)
    return circle(np.arange(fold) * 360 / fold, length * np.sin(lean), length * np.cos(lean))


def twisted(
    bonds: Sequence[float], end: Array, z_end: Sequence[int], turn: float, z_chain: int = C
) -> Graph:
    """A straight chain with the atoms `end` on each side, the upper ones turned by `turn`."""
    chain = np.outer(np.cumsum([0, *bonds]), [0, 0, 1])
    upper = chain[-1] + end @ rotation_about([0, 0, 1], turn).T
    z = [*[z_chain] * len(chain), *z_end, *z_end]
    return Graph.from_arrays(z, np.vstack([chain, end * (1, 1, -1), upper]))


def phenyl() -> Array:
    """Five carbons and five hydrogens, above the carbon that carries the ring."""
    spokes = circle(np.arange(1, 6) * 60 - 90)[:, [0, 2, 1]]
    return np.vstack([1.39 * spokes, 2.47 * spokes]) + np.array([0, 0, 1.39])
