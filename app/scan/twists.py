"""Whether the labels vary along a twist that a cheap network barely sees, and by how much.

The labels are fitted by a Fourier series in the twist. Forces give its slope as the torque about
the bond, which the vibrations of bonds and angles do not disturb. Without forces, those vibrations
are fitted along with it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from math import lcm

import numpy as np
from ase.data import chemical_symbols
from scipy.special import fdtrc

from app.files import labels
from app.geometry.graph import Array, Graph, lengths
from app.scan.intake import Intake
from app.scan.result import Twist
from app.scan.rotors import Rotor, molecule_of, needs_to_see, rotors

SAMPLE, MAX_ATOMS = 400, 300  # frames, and atoms of one
FEWEST, KINDS = 20, 12  # rotors of one kind, and the commonest kinds that are examined
MAX_FOLD = 6
BY_CHANCE = 1e-4
LEAST_ENERGY, LEAST_SHARE = 1e-3, 0.02  # eV; of the spread of any other label


def twists(intake: Intake, cutoffs: Sequence[float], group: str) -> list[Twist]:
    """The costliest first. Left out are those that the labels ignore, or that need no tensors."""
    graphs, by_kind = dict(_molecules(intake)), defaultdict(list)
    for frame, graph in graphs.items():
        for rotor in rotors(frame, graph, min(cutoffs)):
            by_kind[rotor.kind].append(rotor)
    kinds = [one for one in sorted(by_kind.values(), key=len, reverse=True) if len(one) >= FEWEST]
    asked = [(one, [needs_to_see(one, r, group) for r in cutoffs]) for one in kinds[:KINDS]]
    asked = [(one, needs) for one, needs in asked if any(not n or n[0]["order"] for n in needs)]
    if not asked or (fit := _Fit.of(intake, graphs)) is None:
        return []
    found: list[Twist] = []
    for alike, needs in asked:
        cost, error, is_clear = fit.cost(alike)
        if (cost if is_clear else cost + 2 * error) > fit.least:
            first = alike[0]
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
    return sorted(found, key=lambda one: (not one["is_clear"], -one["cost"]))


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
        name, forces = intake.label or "", {}
        is_energy = bool(labels.energy_keys([name]) or labels.find({name: 0}, labels.ENERGY))
        if is_energy or (intake.labels is None and "force" in name.lower()):
            frames = intake.inputs.frames_at(graphs)
            read = {number: labels.forces(frame) for number, frame in frames.items()}
            forces = {number: one for number, one in read.items() if one is not None}
        if len(forces) == len(graphs):
            return cls(graphs, np.empty(0), forces, LEAST_ENERGY)
        if intake.labels is None:
            return None
        values = intake.labels[list(graphs)]
        return cls(graphs, values, {}, LEAST_ENERGY if is_energy else LEAST_SHARE * values.std())

    def cost(self, alike: Sequence[Rotor]) -> tuple[float, float, bool]:
        """The spread of the fitted series over the frames, its error, and whether it is real."""
        waves, slopes = _series(alike)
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
            return 0.0, float(np.std(self.values if len(self.values) else y)), False
        noise = max(np.square(y - x @ weights).sum() / freedom, 1e-30)
        chance = fdtrc(terms, freedom, np.square(x @ weights).sum() / terms / noise)
        error = np.sqrt(noise * np.square(by_frame @ np.linalg.pinv(x, 1e-6)).sum() / len(by_frame))
        cost = np.sqrt(np.square(by_frame @ weights).mean())
        return float(cost), float(error), bool(chance < BY_CHANCE and cost > 2 * error)


def _series(alike: Sequence[Rotor]) -> tuple[Array, Array]:
    """cos nφ and sin nφ for each rotor, and their slopes, at the n that its symmetry allows."""
    azimuths, orders = [rotor.azimuths() for rotor in alike], np.arange(1, 3 * MAX_FOLD**2 + 1)
    moments, folds = [], []
    for end in (0, 1):
        z = np.array([rotor.graph.z[rotor.arms[end]] for rotor in alike])
        powers = np.array([one[end] for one in azimuths])[..., None] ** orders
        moments.append([powers.mean(axis=1, where=(z == one)[..., None]) for one in np.unique(z)])
        is_felt = np.abs(moments[end]).mean(axis=1).max(axis=0)[:MAX_FOLD] > 0.35
        folds.append(1 + int(is_felt.argmax()))
    fold = lcm(*folds)
    n = fold * np.arange(1, 4 if fold == 1 else 3)
    waves = np.hstack([(a.conj() * b)[:, n - 1] for a, b in product(*moments)])
    slopes = 1j * waves * np.resize(n, waves.shape[1])
    return np.hstack([waves.real, waves.imag]), np.hstack([slopes.real, slopes.imag])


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
