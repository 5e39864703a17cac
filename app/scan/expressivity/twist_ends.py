"""The two ends of a twist's motion, for a page: eclipsed and staggered, or flat and crossed."""

from math import lcm

import numpy as np

from app.geometry.graph import Array, Graph, lengths
from app.geometry.motion import rotation_about
from app.report.blocks import Structures
from app.report.structures import motion, unboxed
from app.scan.expressivity.result import Twist
from app.scan.expressivity.rotors import Rotor, rotors

EVEN = 0.7  # |mean of exp(i n azimuth)|, from which n arms count as evenly spread
FROM_THE_AXIS = 20  # degrees; from here both the arms and the axis can be seen
NAMES_BY_FOLD = {1: ("syn", "anti"), 2: ("flat", "crossed")}
NAMES_OF_HIGHER_FOLDS = ("eclipsed", "staggered")


def both_ends(twist: Twist, graph: Graph, label: str) -> list[Structures]:
    """Draw the twist's example frame, rotated to two opposite points of the motion.

    Args:
        twist: As the scan found it.
        graph: The structure of its example frame.
        label: What to call that frame.

    Returns:
        One picture, or none if the frame has no such rotor.
    """
    molecule = unboxed(graph)
    rotor = _rotor_of(twist, Graph(molecule.z, molecule.pos))
    if rotor is None:
        return []

    # The dihedral is measured between the first arm of each end.
    first_azimuths, last_azimuths = rotor.azimuths()
    present_dihedral = np.degrees(np.angle(last_azimuths[0] / first_azimuths[0]))
    atoms = [rotor.arms[0][0], *rotor.ends, rotor.arms[1][0]]
    path = "–".join(str(atom) for atom in atoms)

    fold = lcm(_fold(rotor, end=0), _fold(rotor, end=1))
    names = NAMES_BY_FOLD.get(fold, NAMES_OF_HIGHER_FOLDS)
    labels = []
    graphs = []
    for name, dihedral in zip(names, (0, 180 / fold), strict=True):
        labels.append(f"{name}: the torsion {path} at {dihedral:.0f}°")
        graphs.append(rotor.twisted(dihedral - present_dihedral))

    view = None
    atoms_of_the_rotor = len(rotor.chain) + len(rotor.arms[0]) + len(rotor.arms[1])
    if len(molecule) == atoms_of_the_rotor:  # a larger molecule would hide itself in that view
        view = _sawhorse_view(rotor)
    caption = f"Both ends of the twist of {twist['kind']}, made by turning one side of {label}."
    return [motion(caption, labels, graphs, view)]


def _rotor_of(twist: Twist, molecule: Graph) -> Rotor | None:
    for rotor in rotors(twist["frame"], molecule, cutoff=0.0):
        if sorted(rotor.ends) == twist["atoms"]:
            return rotor
    return None


def _fold(rotor: Rotor, end: int) -> int:
    """How often one end looks the same in a full rotation, by the atoms that are bonded to it."""
    arms = rotor.arms[end]
    are_evenly_spread = abs(np.mean(rotor.azimuths()[end] ** len(arms))) > EVEN
    are_one_element = len(set(rotor.graph.z[arms])) == 1
    if are_evenly_spread and are_one_element:
        return len(arms)
    return 1


def _sawhorse_view(rotor: Rotor) -> Array:
    """The rotation `[3, 3]` to a view nearly down the axis, as in a sawhorse drawing."""
    axis = rotor.axis
    arm = rotor.graph.pos[rotor.arms[0][0]] - rotor.graph.pos[rotor.ends[0]]
    right = np.cross(arm, axis)
    right /= lengths(right)
    up = np.cross(axis, right)
    down_the_axis = np.array([right, up, axis])
    return rotation_about([0.5, 1, 0], FROM_THE_AXIS) @ down_the_axis
