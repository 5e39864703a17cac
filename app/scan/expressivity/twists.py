"""Whether the labels vary along a twist that a cheap network barely sees, and by how much.

The rotors of a sample of molecules are sorted into kinds, such as CH3–CH3. The oracle says what a
network needs to see each kind, and a fit says how much the labels depend on it.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
from ase.data import chemical_symbols

from app.geometry.graph import Array, Graph
from app.geometry.neighbours import connect
from app.geometry.pieces import boxed_molecule, pieces
from app.oracle.orders import Need
from app.scan.expressivity.result import CostOnFrames, Twist
from app.scan.expressivity.rotors import Rotor, needs_to_see, rotors
from app.scan.expressivity.twist_fit import TwistEvidence
from app.scan.expressivity.twist_series import TwistSeries
from app.scan.reading.dataset import DataSet
from app.scan.reading.loading import Intake

LEAST_ROTORS = 20  # of one kind; fewer are hardly more than the terms of their series
# These keep the time within seconds.
SAMPLED_FRAMES = 400
MAX_ATOMS = 300  # of one frame
MOST_KINDS = 12  # the commonest are examined


def costly_twists(
    intake: Intake, cutoffs: Sequence[float], group: str
) -> tuple[list[Twist], dict[str, CostOnFrames]]:
    """Find the twists that the labels depend on, and that take more than an invariant network.

    Args:
        intake: The data set, which must have a label.
        cutoffs: In Å.
        group: "O3" if mirror images count as one structure, and else "SO3".

    Returns:
        The twists, with the clear ones and then the costliest first. And by kind, a function that
        gives the twist's cost on any other frames.
    """
    molecules = _sampled_molecules(intake.data)
    hard_kinds = []
    for same_kind in _commonest_kinds(molecules, min(cutoffs)):
        needs = [needs_to_see(same_kind, cutoff, group) for cutoff in cutoffs]
        if any(_is_hard_to_see(needs_at_cutoff) for needs_at_cutoff in needs):
            hard_kinds.append((same_kind, needs))
    if not hard_kinds:
        return [], {}
    evidence = TwistEvidence.of(intake, molecules)
    if evidence is None:
        return [], {}

    twists = []
    costs: dict[str, CostOnFrames] = {}
    for same_kind, needs in hard_kinds:
        series = TwistSeries.of(same_kind)
        fit = evidence.fit(same_kind, series)
        if fit.plausible_cost > evidence.least_cost:
            example = same_kind[0]
            twist = Twist(
                kind=example.kind,
                frame=example.frame,
                atoms=sorted(int(atom) for atom in example.ends),
                evidence="forces" if evidence.forces else "labels",
                is_clear=fit.is_clear,
                cost=fit.cost,
                cost_error=fit.error,
                needs=needs,
            )
            twists.append(twist)
            costs[example.kind] = partial(_cost_on, example.kind, series, fit.weights, min(cutoffs))
    twists.sort(key=lambda twist: (not twist["is_clear"], -twist["cost"]))
    return twists, costs


def _is_hard_to_see(needs: list[Need]) -> bool:
    """Whether no network sees the twist, or only one with tensors of order 1 or more."""
    return not needs or needs[0]["order"] > 0


def _sampled_molecules(data: DataSet) -> dict[int, Graph]:
    """A random sample of the training frames that are molecules, by the number of the frame."""
    is_molecule = (data.frames.dims == 0) | data.invariants.is_boxed
    is_suitable = is_molecule & (data.frames.size <= MAX_ATOMS)
    suitable = np.flatnonzero(is_suitable[: data.size])
    sample = np.random.default_rng(0).permutation(suitable)[:SAMPLED_FRAMES]
    molecules = {}
    for frame in sorted(sample.tolist()):
        graph = data.frames.graph(frame)
        has_real_elements = graph.z.min() > 0 and graph.z.max() < len(chemical_symbols)
        if has_real_elements:
            molecules[frame] = Graph(graph.z, graph.pos)
    return molecules


def _commonest_kinds(molecules: dict[int, Graph], cutoff: float) -> list[list[Rotor]]:
    """The rotors of each kind that has enough of them, the commonest kind first."""
    by_kind = defaultdict(list)
    for frame, molecule in molecules.items():
        for rotor in rotors(frame, molecule, cutoff):
            by_kind[rotor.kind].append(rotor)
    common = [same_kind for same_kind in by_kind.values() if len(same_kind) >= LEAST_ROTORS]
    common.sort(key=len, reverse=True)
    return common[:MOST_KINDS]


def _cost_on(
    kind: str, series: TwistSeries, weights: Array, cutoff: float, graphs: Sequence[Graph]
) -> float:
    """The spread of a fitted series over these frames. One without such a twist adds nothing."""
    sample = np.random.default_rng(0).permutation(len(graphs))[:SAMPLED_FRAMES]
    same_kind = []
    for row, number in enumerate(sample):
        molecule = _as_molecule(graphs[number], cutoff)
        if molecule is not None:
            same_kind += [rotor for rotor in rotors(row, molecule, cutoff) if rotor.kind == kind]
    if not same_kind:
        return 0.0
    waves, _ = series.at(same_kind)
    energies = waves @ weights
    row_of_rotor = [rotor.frame for rotor in same_kind]
    frame_energies = np.bincount(row_of_rotor, energies - energies.mean())
    return float(np.sqrt(frame_energies @ frame_energies / len(sample)))


def _as_molecule(graph: Graph, cutoff: float) -> Graph | None:
    """The frame without its box, or None if it is a crystal or too large."""
    if len(graph) > MAX_ATOMS:
        return None
    if not graph.periodic:
        return graph
    connected = connect(graph, cutoff)
    return boxed_molecule(graph, connected, pieces(connected))
