"""The bonds about which a molecule can twist, and what a network needs to see such a twist.

Noise breaks every symmetry, so to the exact tests any two noisy frames differ. Here the oracle is
asked about a frame whose ends have been given the symmetry that they nearly have.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
from ase.data import chemical_symbols
from ase.formula import Formula

from app.geometry.bond_lengths import BONDED, radii
from app.geometry.graph import Array, Graph, Pair, lengths
from app.geometry.internal import bonds, symmetrised
from app.geometry.motion import displaced, rotation_about
from app.geometry.neighbours import at_cutoff, connect
from app.oracle.demands import Demands
from app.oracle.orders import Need

# Degrees. An atom with just two bonds, at a wider angle than this, continues a straight chain. It
# leaves a warm alkyne room to bend, and is far from the 120° of any bent atom.
STRAIGHT_ANGLE = 155
OFF_AXIS = 0.4  # Å; an atom nearer to the axis than this has no steady azimuth
NEARLY_SYMMETRIC = 0.45  # Å by which vibrating atoms may miss a symmetry of their group
TWIST_ANGLE = 23.0  # degrees; no symmetry undoes a twist by this much
IDEALISED_FRAMES = 7  # of each kind of rotor, about which the oracle is asked


@dataclass(frozen=True)
class Rotor:
    """A bond, or a straight chain of bonds, in no ring and with further atoms on both ends.

    Attributes:
        frame: The number of the frame that it is in.
        graph: That frame.
        chain: The atoms along the axis, in order.
        arms: The neighbours off the axis of the chain's first atom, and those of its last.
        side: `[atoms]`, which atoms rotate with the last one.
    """

    frame: int
    graph: Graph
    chain: Sequence[int]
    arms: tuple[list[int], list[int]]
    side: Array

    @property
    def ends(self) -> tuple[int, int]:
        return self.chain[0], self.chain[-1]

    @property
    def kind(self) -> str:
        """A name for the rotor, such as CH3–CH3 or CH2(C)–OH."""
        first = _group_name(self.graph, self.chain[0], self.arms[0])
        between = [chemical_symbols[self.graph.z[atom]] for atom in self.chain[1:-1]]
        last = _group_name(self.graph, self.chain[-1], self.arms[1])
        return "–".join([first, *between, last])

    @property
    def axis(self) -> Array:
        """The unit vector from the first end to the last."""
        return _direction(self.graph.pos, *self.ends)

    def azimuths(self) -> list[Array]:
        """For each end, exp(iφ) of each of its arms, where φ is the arm's angle about the axis."""
        pos = self.graph.pos
        first, last = self.ends
        _, _, directions = np.linalg.svd((pos[last] - pos[first])[None])
        x = directions[1]  # any direction across the axis
        y = np.cross(self.axis, x)
        azimuths = []
        for end, arms in zip(self.ends, self.arms, strict=True):
            in_plane = (pos[arms] - pos[end]) @ (x + 1j * y)
            azimuths.append(in_plane / np.abs(in_plane))
        return azimuths

    def torque(self, forces: Array) -> float:
        """−dE/dφ in eV per radian, from the frame's forces `[atoms, 3]` in eV/Å.

        φ is the rotation of `side` about the chain's last bond, which changes no bond or angle.
        """
        before, last = self.graph.pos[self.chain[-2:]]
        levers = self.graph.pos[self.side] - last
        moment = np.cross(levers, forces[self.side]).sum(axis=0)
        bond = last - before
        return float(moment @ bond / lengths(bond))

    def twisted(self, degrees: float) -> Graph:
        """The frame with `side` rotated about the axis."""
        pos = self.graph.pos
        first, last = self.ends
        rotation = rotation_about(pos[last] - pos[first], degrees)
        levers = np.where(self.side[:, None], pos - pos[last], 0)
        return displaced(self.graph, levers @ rotation.T - levers)

    def idealised(self) -> Pair:
        """The frame with the symmetries that its ends nearly have, before and after a twist."""
        symmetric = symmetrised(self.graph, *self.ends, self.side, NEARLY_SYMMETRIC)
        twisted = replace(self, graph=symmetric).twisted(TWIST_ANGLE)
        return Pair((symmetric, twisted))


def bond_graph(graph: Graph) -> nx.Graph:
    """The covalent bonds of a molecule."""
    longest_bond = 2 * BONDED * radii(graph.z).max()
    return bonds(connect(graph, longest_bond))


def rotors(frame: int, graph: Graph, cutoff: float) -> Iterator[Rotor]:
    """The rotors of a molecule whose dihedral lies in no atom's first neighbour shell.

    Args:
        frame: The number to give them.
        graph: The molecule.
        cutoff: In Å. With 0, every rotor is yielded.
    """
    molecule = bond_graph(graph)
    seen_chains = set()
    for first, second in molecule.edges:
        if molecule.degree(first) < 2 or molecule.degree(second) < 2:
            continue
        chain = _continued([first, second], molecule, graph.pos)
        chain = _continued(chain[::-1], molecule, graph.pos)
        if frozenset(chain) in seen_chains or _lies_in_one_shell(chain, molecule, graph, cutoff):
            continue
        seen_chains.add(frozenset(chain))
        rotor = _rotor_about(chain, frame, molecule, graph)
        if rotor is not None:
            yield rotor


def needs_to_see(same_kind: Sequence[Rotor], cutoff: float, group: str) -> list[Need]:
    """The least tensor orders and depths at which a network sees the twist of these rotors.

    It is the commonest answer among a few of them, since noise may have moved an edge in one.
    """
    answers = []
    for rotor in same_kind[:: 1 + len(same_kind) // IDEALISED_FRAMES]:
        pair = replace(rotor.idealised(), rounded=True)
        answers.append(Demands(at_cutoff(pair, cutoff), group).needs)
    return max(answers, key=answers.count)


def _continued(chain: list[int], molecule: nx.Graph, pos: Array) -> list[int]:
    """Lengthen a chain at its last atom, for as long as it goes straight on."""
    while True:
        previous, last = chain[-2:]
        onward = [atom for atom in molecule[last] if atom != previous]
        if len(onward) != 1 or onward[0] in chain:
            return chain
        back = pos[previous] - pos[last]
        ahead = pos[onward[0]] - pos[last]
        if back @ ahead > np.cos(np.radians(STRAIGHT_ANGLE)) * lengths(back) * lengths(ahead):
            return chain
        chain = chain + onward


def _lies_in_one_shell(chain: list[int], molecule: nx.Graph, graph: Graph, cutoff: float) -> bool:
    """Whether some atom of the chain has the neighbours of both ends within the cutoff."""
    neighbours = _neighbours(chain[0], chain, molecule) + _neighbours(chain[-1], chain, molecule)
    distances = lengths(graph.pos[chain][:, None] - graph.pos[neighbours])
    farthest = distances.max(axis=1, initial=0)
    return bool(farthest.min() < cutoff)


def _rotor_about(chain: list[int], frame: int, molecule: nx.Graph, graph: Graph) -> Rotor | None:
    """None if the chain is in a ring, or if one of its ends has no arm."""
    first_arms = _arms(chain[0], chain, molecule, graph.pos)
    last_arms = _arms(chain[-1], chain, molecule, graph.pos)
    if not first_arms or not last_arms:
        return None
    arms = (first_arms, last_arms)
    # The ends go in the order of their names, so that all rotors of one kind point one way.
    if _group_name(graph, chain[0], first_arms) > _group_name(graph, chain[-1], last_arms):
        chain = chain[::-1]
        arms = (last_arms, first_arms)

    without_last_bond = nx.restricted_view(molecule, [], [(chain[-2], chain[-1])])
    side = nx.node_connected_component(without_last_bond, chain[-1])
    if chain[0] in side:
        return None
    return Rotor(frame, graph, chain, arms, np.isin(range(len(graph)), list(side)))


def _neighbours(end: int, chain: list[int], molecule: nx.Graph) -> list[int]:
    return [atom for atom in molecule[end] if atom not in chain]


def _arms(end: int, chain: list[int], molecule: nx.Graph, pos: Array) -> list[int]:
    axis = _direction(pos, chain[0], chain[-1])
    arms = []
    for atom in _neighbours(end, chain, molecule):
        from_the_axis = lengths(np.cross(pos[atom] - pos[end], axis))
        if from_the_axis > OFF_AXIS:
            arms.append(atom)
    return arms


def _direction(pos: Array, start: int, end: int) -> Array:
    step = pos[end] - pos[start]
    return step / lengths(step)


def _group_name(graph: Graph, centre: int, arms: list[int]) -> str:
    """An atom with its hydrogens, and its other arms in brackets, such as CH2(O)."""
    counts = Counter(chemical_symbols[z] for z in sorted(graph.z[arms]))
    hydrogens = Formula.from_dict({"H": counts.pop("H", 0)})
    name = f"{chemical_symbols[graph.z[centre]]}{hydrogens}"
    if counts:
        name += f"({Formula.from_dict(counts)})"
    return name
