"""The two ends of a twist's motion, for a page: eclipsed and staggered, or flat and crossed."""

from math import lcm

import numpy as np

from app.geometry.graph import Array, Graph, lengths
from app.geometry.motion import displaced, rotation_about
from app.report.blocks import Structures
from app.report.structures import motion, unboxed
from app.scan.expressivity.result import Twist
from app.scan.expressivity.rotors import Rotor, rotors

EVEN = 0.7  # |mean of exp(i n azimuth)|, from which n arms count as evenly spread
FROM_THE_AXIS = 20  # degrees; from here both the arms and the axis can be seen
NAMES = {1: ("syn", "anti"), 2: ("flat", "crossed")}  # by the twist's fold
OF_HIGHER_FOLDS = ("eclipsed", "staggered")


def both_ends(twist: Twist, graph: Graph, label: str) -> list[Structures]:
    """The twist's example frame, turned to two opposite points of the motion.

    Args:
        twist: As the scan found it.
        graph: The structure of its example frame.
        label: What to call that frame.
    """
    molecule = unboxed(graph)
    every_rotor = rotors(twist["frame"], Graph(molecule.z, molecule.pos), cutoff=0.0)
    rotor = next((each for each in every_rotor if sorted(each.ends) == twist["atoms"]), None)
    if rotor is None:
        return []
    still, turning = rotor.azimuths()
    fold = lcm(_fold(rotor, 0), _fold(rotor, 1))
    present = np.degrees(np.angle(turning[0] / still[0]))
    path = "–".join(map(str, [rotor.arms[0][0], *rotor.ends, rotor.arms[1][0]]))
    torsions = (0, 180 / fold)
    names = NAMES.get(fold, OF_HIGHER_FOLDS)
    labels = [
        f"{name}: the torsion {path} at {torsion:.0f}°"
        for name, torsion in zip(names, torsions, strict=True)
    ]
    graphs = [_turned(rotor, torsion - present) for torsion in torsions]
    caption = f"Both ends of the twist of {twist['kind']}, made by turning one side of {label}."
    is_bare = len(molecule) == len(rotor.chain) + sum(map(len, rotor.arms))
    return [motion(caption, labels, graphs, _view(rotor) if is_bare else None)]


def _fold(rotor: Rotor, end: int) -> int:
    """How often one end looks the same in a whole turn, by the atoms that are bonded to it."""
    arms = rotor.arms[end]
    is_even = abs(np.mean(rotor.azimuths()[end] ** len(arms))) > EVEN
    return len(arms) if is_even and len(set(rotor.graph.z[arms])) == 1 else 1


def _axis(rotor: Rotor) -> Array:
    first, last = rotor.graph.pos[list(rotor.ends)]
    return (last - first) / lengths(last - first)


def _turned(rotor: Rotor, degrees: float) -> Graph:
    arms = (rotor.graph.pos - rotor.graph.pos[rotor.ends[1]]) * rotor.side[:, None]
    return displaced(rotor.graph, arms @ rotation_about(_axis(rotor), degrees).T - arms)


def _view(rotor: Rotor) -> Array:
    """Nearly down the axis, as in a sawhorse drawing. A larger molecule would hide itself so."""
    axis = _axis(rotor)
    arm = rotor.graph.pos[rotor.arms[0][0]] - rotor.graph.pos[rotor.ends[0]]
    right = np.cross(arm, axis)
    right /= lengths(right)
    down_the_axis = np.array([right, np.cross(axis, right), axis])
    return rotation_about([0.5, 1, 0], FROM_THE_AXIS) @ down_the_axis
