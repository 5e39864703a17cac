"""A molecule's internal coordinates: its bonds, angles and dihedrals."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
from ase import Atoms
from scipy.spatial.distance import cdist

from app.geometry.bond_lengths import BONDED, radii
from app.geometry.graph import Array, Graph, lengths
from app.geometry.motion import rotation_about

MAX_FOLD = 6  # the highest axis that is looked for, as that of a bound benzene ring
STRAIGHT = 5  # degrees; an angle that close to 180 leaves the dihedrals through it undefined
UNLIKE_ELEMENTS = 1e3  # Å, added to a distance so that an atom never matches another element
# A smaller change than these is a side effect of a move, and does not describe it.
LEAST_BOND_CHANGE = 0.05  # Å
LEAST_ANGLE_CHANGE = 3  # degrees


def bonds(graph: Graph) -> nx.Graph:
    """The graph of chemical bonds, with a node for every atom.

    Edges that were listed are all bonds. Of the edges from a cutoff, only the short ones are.
    """
    edges = graph.edge_index.T
    if graph.cutoff is not None:
        summed_radii = radii(graph.z)[graph.edge_index].sum(axis=0)
        edges = edges[graph.edge_lengths() < BONDED * summed_radii]
    molecule = nx.empty_graph(len(graph))
    molecule.add_edges_from(edges.tolist())
    return molecule


def rotatable_bonds(graph: Graph) -> Iterator[tuple[int, int, Array]]:
    """Find the bonds that lie in no ring.

    Yields:
        The atom on the bond's larger side, the atom on its smaller side, and a mask `[atoms]` of
        that smaller side.
    """
    molecule = bonds(graph)
    for start, end in nx.bridges(molecule):
        without_bond = nx.restricted_view(molecule, [], [(start, end)])
        start_side = list(nx.node_connected_component(without_bond, start))
        end_side = list(nx.node_connected_component(without_bond, end))
        atoms = np.arange(len(graph))
        if len(start_side) >= len(end_side):
            yield start, end, np.isin(atoms, end_side)
        else:
            yield end, start, np.isin(atoms, start_side)


def symmetrised(graph: Graph, start: int, end: int, side: Array, tolerance: float) -> Graph:
    """Make exact the n-fold axis that each side of a bond nearly has along that bond.

    Args:
        graph: The molecule.
        start: One atom of the bond.
        end: The other.
        side: `[atoms]`, true for the atoms on one side of the bond.
        tolerance: How far, in Å, a rotation about the axis may leave an atom from an equal one.

    Returns:
        The molecule with new positions. A side without such an axis stays as it is.
    """
    arms = graph.pos - graph.pos[end]
    axis = graph.pos[end] - graph.pos[start]
    for part in (side, ~side):
        arms[part] = _averaged_about(axis, arms[part], graph.z[part], tolerance)
    return replace(graph, pos=arms + graph.pos[end])


def _averaged_about(axis: Array, points: Array, z: Array, tolerance: float) -> Array:
    """Average the points over the rotations of the highest fold that nearly keeps them."""
    penalty = UNLIKE_ELEMENTS * (z[:, None] != z)
    for fold in range(MAX_FOLD, 1, -1):
        partners = []
        largest_miss = 0.0
        for step in range(fold):
            rotated = points @ rotation_about(axis, 360 * step / fold).T
            distances = cdist(points, rotated) + penalty
            partners.append(rotated[distances.argmin(axis=1)])
            largest_miss = max(largest_miss, distances.min(axis=1).max())
        if largest_miss <= tolerance:
            return np.mean(partners, axis=0)
    return points


def largest_change(before: Graph, after: Graph) -> str:
    """Describe a move by a bond if one changes, or else by an angle, or else by a dihedral.

    Args:
        before: The molecule, with its edges.
        after: The same atoms in the same order, moved.

    >>> from app.families.shapes import star
    >>> largest_change(star([(1, 0, 0), (0, 1, 0)]), star([(1, 0, 0), (-0.6, 0.8, 0)]))
    'changing the angle 1-0-2 from 90° to 127°'
    """
    molecule = bonds(before)
    old = Atoms(positions=before.pos)
    new = Atoms(positions=after.pos)
    angles = _angles(molecule)
    dihedrals = _dihedrals(molecule, angles, old, new)
    coordinates = (
        ("bond", list(molecule.edges), Atoms.get_distance, LEAST_BOND_CHANGE, "{:.2f} Å"),
        ("angle", angles, Atoms.get_angle, LEAST_ANGLE_CHANGE, "{:.0f}°"),
        ("torsion", dihedrals, Atoms.get_dihedral, LEAST_ANGLE_CHANGE, "{:.0f}°"),
    )
    for name, atom_tuples, measure, least_change, pattern in coordinates:
        old_values = np.array([measure(old, *atoms) for atoms in atom_tuples])
        new_values = np.array([measure(new, *atoms) for atoms in atom_tuples])
        changes = np.abs((new_values - old_values + 180) % 360 - 180)  # 359° is 2° from 1°
        if changes.max(initial=0) > least_change:
            largest = changes.argmax()
            label = "-".join(map(str, atom_tuples[largest]))
            old_text = pattern.format(old_values[largest])
            new_text = pattern.format(new_values[largest])
            return f"changing the {name} {label} from {old_text} to {new_text}"
    moves = lengths(after.pos - before.pos)
    return f"moving atom {moves.argmax()} by {moves.max():.2f} Å, and others by less"


def _angles(molecule: nx.Graph) -> list[tuple[int, ...]]:
    angles: list[tuple[int, ...]] = []
    for centre in molecule:
        for first, last in combinations(molecule[centre], 2):
            angles.append((first, centre, last))
    return angles


def _dihedrals(
    molecule: nx.Graph, angles: list[tuple[int, ...]], old: Atoms, new: Atoms
) -> list[tuple[int, ...]]:
    """The chains of four atoms whose two angles are bent in both structures."""
    bent = set()
    for atoms in angles:
        if old.get_angle(*atoms) < 180 - STRAIGHT and new.get_angle(*atoms) < 180 - STRAIGHT:
            bent.add(atoms)
            bent.add(atoms[::-1])
    dihedrals: list[tuple[int, ...]] = []
    for first, second, third in sorted(bent):
        for fourth in molecule[third]:
            if (second, third, fourth) in bent:
                dihedrals.append((first, second, third, fourth))
    return dihedrals
