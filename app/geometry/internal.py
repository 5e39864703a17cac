"""A molecule's bonds, angles and torsions."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
from ase import Atoms
from ase.data import covalent_radii
from scipy.spatial.distance import cdist

from app.geometry.bond_lengths import BONDED
from app.geometry.graph import Array, Graph, lengths
from app.geometry.motion import rotation_about

MAX_FOLD = 6
STRAIGHT = 5  # degrees; an angle that close to 180 leaves the torsions through it undefined


def bonds(graph: Graph) -> nx.Graph:
    """The edges that were listed, or those of a cutoff that are short enough for a bond."""
    radii = covalent_radii.take(graph.z, mode="clip")[graph.edge_index]
    is_bond = (graph.edge_lengths() < BONDED * radii.sum(axis=0)) | (graph.cutoff is None)
    found = nx.empty_graph(len(graph))
    found.add_edges_from(graph.edge_index.T[is_bond].tolist())
    return found


def rotatable_bonds(graph: Graph) -> Iterator[tuple[int, int, Array]]:
    """Each bond in no ring, as its two atoms and a mask of the smaller side, that of the second."""
    molecule = bonds(graph)
    for ends in nx.bridges(molecule):
        cut = nx.restricted_view(molecule, [], [ends])
        sides = {end: list(nx.node_connected_component(cut, end)) for end in ends}
        start, end = sorted(ends, key=lambda end: -len(sides[end]))
        yield start, end, np.isin(np.arange(len(graph)), sides[end])


def symmetrised(graph: Graph, start: int, end: int, side: Array, tolerance: float) -> Graph:
    """Each side of a bond that nearly has an n-fold axis along it, given that axis exactly."""
    arms, axis = graph.pos - graph.pos[end], graph.pos[end] - graph.pos[start]
    for part in (side, ~side):
        points, unlike = arms[part], graph.z[part, None] != graph.z[part]
        for fold in range(MAX_FOLD, 1, -1):
            copies = [points @ rotation_about(axis, 360 * n / fold).T for n in range(fold)]
            tables = [cdist(points, copy) + 1e3 * unlike for copy in copies]
            if max(table.min(axis=1).max() for table in tables) <= tolerance:
                nearest = [copy[t.argmin(axis=1)] for copy, t in zip(copies, tables, strict=True)]
                arms[part] = np.mean(nearest, axis=0)
                break
    return replace(graph, pos=arms + graph.pos[end])


def largest_change(before: Graph, after: Graph) -> str:
    """A move in words: by its bonds if one changes, or else by its angles, or else by its torsions.

    >>> from app.families.shapes import star
    >>> largest_change(star([(1, 0, 0), (0, 1, 0)]), star([(1, 0, 0), (-0.6, 0.8, 0)]))
    'changing the angle 1-0-2 from 90° to 127°'
    """
    molecule, states = bonds(before), [Atoms(positions=graph.pos) for graph in (before, after)]
    angles = [(a, b, c) for b in molecule for a, c in combinations(molecule[b], 2)]
    bent = [atoms for atoms in angles if all(s.get_angle(*atoms) < 180 - STRAIGHT for s in states)]
    both_ways = {*bent, *(atoms[::-1] for atoms in bent)}
    torsions = [
        (a, b, c, d) for a, b, c in sorted(both_ways) for d in molecule[c] if (b, c, d) in both_ways
    ]
    for name, listed, measure, least, unit in (
        ("bond", list(molecule.edges), Atoms.get_distance, 0.05, "{:.2f} Å"),
        ("angle", angles, Atoms.get_angle, 3, "{:.0f}°"),
        ("torsion", torsions, Atoms.get_dihedral, 3, "{:.0f}°"),
    ):
        values = np.reshape([[measure(s, *atoms) for s in states] for atoms in listed], (-1, 2))
        changes = np.abs((values[:, 1] - values[:, 0] + 180) % 360 - 180)
        if changes.max(initial=0) > least:
            atoms, (old, new) = listed[changes.argmax()], map(unit.format, values[changes.argmax()])
            return f"changing the {name} {'-'.join(map(str, atoms))} from {old} to {new}"
    moves = lengths(after.pos - before.pos)
    return f"moving atom {moves.argmax()} by {moves.max():.2f} Å, and others by less"
