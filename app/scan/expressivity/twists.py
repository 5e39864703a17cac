"""Whether the labels vary along a twist that a cheap network barely sees, and by how much.

The labels are fitted by a Fourier series in the twist. Forces give its slope as the torque about
the bond, which the vibrations of bonds and angles do not disturb. Without forces, those vibrations
are fitted along with it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from math import lcm
from typing import Self

import numpy as np
from ase.data import chemical_symbols
from scipy.special import fdtrc

from app.files.targets import OTHER
from app.geometry.graph import Array, Graph, lengths
from app.geometry.neighbours import connect
from app.geometry.pieces import boxed_molecule, pieces
from app.scan.expressivity.result import CostOnFrames, Twist
from app.scan.expressivity.rotors import Rotor, molecule_of, needs_to_see, rotors
from app.scan.reading.loading import Intake

SAMPLE, MAX_ATOMS = 400, 300  # frames, and atoms of one
FEWEST, KINDS = 20, 12  # rotors of one kind, and the commonest kinds that are examined
MAX_FOLD = 6
BY_CHANCE = 1e-4
LEAST_ENERGY, LEAST_SHARE = 1e-3, 0.02  # eV; of the spread of any other label


def twists(
    intake: Intake, cutoffs: Sequence[float], group: str
) -> tuple[list[Twist], dict[str, CostOnFrames]]:
    """The twists with the costliest first, and by kind what each costs on any other frames.

    Left out are those that the labels ignore, or that need no tensors.
    """
    graphs, by_kind = dict(_molecules(intake)), defaultdict(list)
    for frame, graph in graphs.items():
        for rotor in rotors(frame, graph, min(cutoffs)):
            by_kind[rotor.kind].append(rotor)
    kinds = [one for one in sorted(by_kind.values(), key=len, reverse=True) if len(one) >= FEWEST]
    asked = [(one, [needs_to_see(one, r, group) for r in cutoffs]) for one in kinds[:KINDS]]
    asked = [(one, needs) for one, needs in asked if any(not n or n[0]["order"] for n in needs)]
    if not asked or (fit := _Fit.of(intake, graphs)) is None:
        return [], {}
    found: list[Twist] = []
    costs: dict[str, CostOnFrames] = {}
    for alike, needs in asked:
        series = _Series.of(alike)
        weights, cost, error, is_clear = fit.cost(alike, series)
        if (cost if is_clear else cost + 2 * error) > fit.least:
            first = alike[0]
            costs[first.kind] = partial(_cost_on, first.kind, series, weights, min(cutoffs))
            found.append(
                Twist(
                    kind=first.kind,
                    frame=first.frame,
                    atoms=sorted(map(int, first.ends)),
                    evidence="forces" if fit.forces else "labels",
                    is_clear=is_clear,
                    cost=cost,
                    cost_error=error,
                    needs=needs,
                )
            )
    return sorted(found, key=lambda one: (not one["is_clear"], -one["cost"])), costs


def _cost_on(
    kind: str, series: "_Series", weights: Array, cutoff: float, graphs: Sequence[Graph]
) -> float:
    """The spread of the fitted series over these frames. One without such a twist adds nothing."""
    sample = np.random.default_rng(0).permutation(len(graphs))[:SAMPLE]
    alike = []
    for row, number in enumerate(sample):
        molecule = _as_molecule(graphs[number], cutoff)
        if molecule is not None:
            alike += [rotor for rotor in rotors(row, molecule, cutoff) if rotor.kind == kind]
    if not alike:
        return 0.0
    energies = series.at(alike)[0] @ weights
    by_frame = np.bincount([rotor.frame for rotor in alike], energies - energies.mean())
    return float(np.sqrt(by_frame @ by_frame / len(sample)))


def _as_molecule(graph: Graph, cutoff: float) -> Graph | None:
    if len(graph) > MAX_ATOMS:
        return None
    if not graph.periodic:
        return graph
    connected = connect(graph, cutoff)
    return boxed_molecule(graph, connected, pieces(connected))


def _molecules(intake: Intake) -> Iterator[tuple[int, Graph]]:
    data = intake.data
    is_molecule = (data.frames.dims == 0) | data.invariants.is_boxed
    frames = np.flatnonzero((is_molecule & (data.frames.size <= MAX_ATOMS))[: data.size])
    for frame in np.sort(np.random.default_rng(0).permutation(frames)[:SAMPLE]).tolist():
        graph = data.frames.graph(frame)
        if 0 < graph.z.min() <= graph.z.max() < len(chemical_symbols):
            yield frame, Graph(graph.z, graph.pos)


class _Fit:
    def __init__(
        self, graphs: dict[int, Graph], values: Array, forces: dict[int, Array], least: float
    ) -> None:
        self.graphs, self.values, self.forces, self.least = graphs, values, forces, least

    @classmethod
    def of(cls, intake: Intake, graphs: dict[int, Graph]) -> "_Fit | None":
        assert intake.target is not None
        is_energy = intake.target.quantity != OTHER
        forces = {}
        for number, frame in intake.inputs.frames_at(graphs if is_energy else ()).items():
            known = frame.labels.known_forces
            if known is not None and np.isfinite(known).all():
                forces[number] = known
        if len(forces) == len(graphs):
            return cls(graphs, np.empty(0), forces, LEAST_ENERGY)
        if intake.labels is None:
            return None
        values = intake.labels[list(graphs)]
        return cls(graphs, values, {}, LEAST_ENERGY if is_energy else LEAST_SHARE * values.std())

    def cost(self, alike: Sequence[Rotor], series: "_Series") -> tuple[Array, float, float, bool]:
        """The series' weights, its spread over the frames, that one's error, and if it is real."""
        waves, slopes = series.at(alike)
        by_frame = np.zeros((len(self.graphs), waves.shape[1]))
        rows = np.searchsorted(list(self.graphs), [rotor.frame for rotor in alike])
        np.add.at(by_frame, rows, waves - waves.mean(axis=0))
        if self.forces:
            x, y, spent = (
                -slopes,
                np.array([one.torque(self.forces[one.frame]) for one in alike]),
                0,
            )
        else:
            local, both = _local_terms(self.graphs), np.column_stack([by_frame, self.values])
            explained, _, spent, _ = np.linalg.lstsq(local, both, rcond=1e-10)
            rest = both - local @ explained
            x, y = rest[:, :-1], rest[:, -1]
        weights, _, terms, _ = np.linalg.lstsq(x, y, rcond=1e-6)
        if not terms or (freedom := len(y) - terms - spent) < 5:
            return weights, 0.0, float(np.std(self.values if len(self.values) else y)), False
        noise = max(np.square(y - x @ weights).sum() / freedom, 1e-30)
        chance = fdtrc(terms, freedom, np.square(x @ weights).sum() / terms / noise)
        error = np.sqrt(noise * np.square(by_frame @ np.linalg.pinv(x, 1e-6)).sum() / len(by_frame))
        cost = np.sqrt(np.square(by_frame @ weights).mean())
        return weights, float(cost), float(error), bool(chance < BY_CHANCE and cost > 2 * error)


@dataclass(frozen=True)
class _Series:
    """cos nφ and sin nφ of a twist φ, for each element at one end and each at the other."""

    elements: tuple[Array, ...]  # of the arms at each end
    n: Array  # the multiples of the twist that its symmetry allows

    @classmethod
    def of(cls, alike: Sequence[Rotor]) -> Self:
        elements = tuple(np.unique(alike[0].graph.z[arms]) for arms in alike[0].arms)
        folds = []
        for moments in cls(elements, np.arange(1, MAX_FOLD + 1))._moments(alike):
            is_felt = np.abs(moments).mean(axis=1).max(axis=0) > 0.35
            folds.append(1 + int(is_felt.argmax()))
        fold = lcm(*folds)
        return cls(elements, fold * np.arange(1, 4 if fold == 1 else 3))

    def at(self, alike: Sequence[Rotor]) -> tuple[Array, Array]:
        """The terms `[rotors, terms]`, and their slopes by φ."""
        waves = np.hstack([first.conj() * last for first, last in product(*self._moments(alike))])
        slopes = 1j * waves * np.resize(self.n, waves.shape[1])
        return np.hstack([waves.real, waves.imag]), np.hstack([slopes.real, slopes.imag])

    def _moments(self, alike: Sequence[Rotor]) -> list[Array]:
        """For each end `[elements, rotors, n]`: the mean of exp(i n azimuth) over its arms."""
        azimuths = [rotor.azimuths() for rotor in alike]
        moments = []
        for end, elements in enumerate(self.elements):
            z = np.array([rotor.graph.z[rotor.arms[end]] for rotor in alike])
            powers = np.array([of_ends[end] for of_ends in azimuths])[..., None] ** self.n
            means = [powers.mean(axis=1, where=(z == element)[..., None]) for element in elements]
            moments.append(np.array(means))
        return moments


def _local_terms(graphs: dict[int, Graph]) -> Array:
    """Each frame's atoms, and the powers of its bonds and angles, summed by their elements."""
    columns: dict[tuple, Array] = defaultdict(lambda: np.zeros((len(graphs), 4)))
    for row, graph in enumerate(graphs.values()):
        molecule, z = molecule_of(graph), graph.z
        for centre in molecule:
            arms = {one: graph.pos[one] - graph.pos[centre] for one in molecule[centre]}
            columns[z[centre],][row, 0] += 1
            for one, arm in arms.items():
                columns[*sorted(z[[centre, one]])][row] += lengths(arm) ** -np.arange(1.0, 5)
            for (one, a), (other, b) in combinations(arms.items(), 2):
                cosine, stretch = a @ b / lengths(a) / lengths(b), lengths(a) + lengths(b)
                terms = cosine, cosine**2, cosine * stretch, lengths(a) * lengths(b)
                columns[z[centre], *sorted(z[[one, other]])][row] += terms
    return np.hstack(list(columns.values()))
