"""The twists of a molecule about its bonds, and what a network needs to see one.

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

STRAIGHT = np.cos(np.radians(155))  # an atom with two bonds beyond this angle continues a chain
OFF_AXIS = 0.4  # Å, from which a neighbour has an azimuth
NEARLY = 0.45  # Å by which atoms may miss a symmetry
TURN = 23.0  # degrees; no symmetry undoes it
IDEALISED = 7  # frames of each kind of rotor


@dataclass(frozen=True)
class Rotor:
    """A bond, or a straight chain of bonds, in no ring and with further atoms on both ends."""

    frame: int
    graph: Graph
    chain: Sequence[int]
    arms: tuple[list[int], list[int]]  # the other neighbours of its first and its last atom
    side: Array  # the atoms that turn with the last one

    @property
    def kind(self) -> str:
        """Such as CH3–CH3, or CH2(C)–OH."""
        first, last = (_group(self.graph, *one) for one in zip(self.ends, self.arms, strict=True))
        return "–".join(
            [first, *(chemical_symbols[z] for z in self.graph.z[self.chain][1:-1]), last]
        )

    @property
    def ends(self) -> tuple[int, int]:
        return self.chain[0], self.chain[-1]

    def azimuths(self) -> list[Array]:
        """Of each end's arms, as complex numbers of size 1."""
        pos = self.graph.pos
        axis = pos[self.chain[-1]] - pos[self.chain[0]]
        x = np.linalg.svd(axis[None])[2][1]
        plane = x + 1j * np.cross(axis / lengths(axis), x)
        points = [
            (pos[arms] - pos[end]) @ plane for end, arms in zip(self.ends, self.arms, strict=True)
        ]
        return [one / np.abs(one) for one in points]

    def torque(self, forces: Array) -> float:
        """−dE/dφ, for the turn about the last bond. That turn changes no bond and no angle."""
        before, last = self.graph.pos[self.chain[-2:]]
        moment = np.cross(self.graph.pos[self.side] - last, forces[self.side]).sum(axis=0)
        return float(moment @ (last - before) / lengths(last - before))

    def idealised(self) -> Pair:
        """With the symmetries that its ends nearly have, as it is and after a turn."""
        graph = symmetrised(self.graph, *self.ends, self.side, NEARLY)
        arms = (graph.pos - graph.pos[self.chain[-1]]) * self.side[:, None]
        turn = rotation_about(graph.pos[self.chain[-1]] - graph.pos[self.chain[0]], TURN)
        return Pair((graph, displaced(graph, arms @ turn.T - arms)))


def molecule_of(graph: Graph) -> nx.Graph:
    longest = 2 * BONDED * radii(graph.z).max()
    return bonds(connect(graph, longest))


def rotors(frame: int, graph: Graph, cutoff: float) -> Iterator[Rotor]:
    """Those whose two ends no star at this cutoff holds whole."""
    molecule, pos, found = molecule_of(graph), graph.pos, set()
    for bond in molecule.edges:
        if min(map(molecule.degree, bond)) < 2:
            continue
        chain = _extended(_extended(list(bond), molecule, pos)[::-1], molecule, pos)
        around = [[one for one in molecule[chain[i]] if one not in chain] for i in (0, -1)]
        reach = lengths(pos[chain][:, None] - pos[around[0] + around[1]]).max(axis=1, initial=0)
        if reach.min() < cutoff or frozenset(chain) in found:
            continue
        found.add(frozenset(chain))
        axis = (pos[chain[-1]] - pos[chain[0]]) / lengths(pos[chain[-1]] - pos[chain[0]])
        first, last = (
            [one for one in arms if lengths(np.cross(pos[one] - pos[chain[i]], axis)) > OFF_AXIS]
            for i, arms in zip((0, -1), around, strict=True)
        )
        if _group(graph, chain[0], first) > _group(graph, chain[-1], last):
            chain, first, last = chain[::-1], last, first
        side = nx.node_connected_component(
            nx.restricted_view(molecule, [], [(chain[-2], chain[-1])]), chain[-1]
        )
        if first and last and chain[0] not in side:
            yield Rotor(frame, graph, chain, (first, last), np.isin(range(len(graph)), list(side)))


def needs_to_see(alike: Sequence[Rotor], cutoff: float, group: str) -> list[Need]:
    """The commonest answer among a few frames, since noise may have moved an edge in one."""
    pairs = [
        replace(one.idealised(), rounded=True) for one in alike[:: 1 + len(alike) // IDEALISED]
    ]
    answers = [Demands(at_cutoff(pair, cutoff), group).needs for pair in pairs]
    [(commonest, _)] = Counter(map(str, answers)).most_common(1)
    return next(answer for answer in answers if str(answer) == commonest)


def _extended(chain: list[int], molecule: nx.Graph, pos: Array) -> list[int]:
    while len(onward := [one for one in molecule[chain[-1]] if one != chain[-2]]) == 1:
        back, ahead = pos[[chain[-2], onward[0]]] - pos[chain[-1]]
        if onward[0] in chain or back @ ahead > STRAIGHT * lengths(back) * lengths(ahead):
            break
        chain = chain + onward
    return chain


def _group(graph: Graph, centre: int, arms: list[int]) -> str:
    others = Counter(chemical_symbols[z] for z in sorted(graph.z[arms]))
    hydrogens = Formula.from_dict({"H": others.pop("H", 0)})
    heavy = f"({Formula.from_dict(others)})" if others else ""
    return f"{chemical_symbols[graph.z[centre]]}{hydrogens}{heavy}"
