"""Stars on a straight chain. An n-fold star has no moment about its axis below order n."""

import numpy as np

from app.families.shapes import circle
from app.families.suite.construction import H, Rng, attached, bond, rod
from app.geometry.graph import Array, Graph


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
