"""A potential's `Calibration`, from its training frames."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from ase.data import covalent_radii

from app.errors import InputError
from app.files.frame import Frame
from app.files.states import as_inputs
from app.geometry.graph import USUAL_INPUTS, Array, Graph, element_counts
from app.geometry.neighbours import connect
from app.models.layers.bases import envelope
from app.models.layers.embedding import LARGEST_INPUT, NODE_TYPES
from app.subjects.energy_calibration import Calibration, Inputs
from app.training.tasks.energy.data import forces_or_nan

SAMPLE = 200  # frames, for the mean number of neighbours
# An input that varies by less is a code's noise, such as that in a sum of partial charges.
LEAST_SPREAD = 0.1
# Two elements that meet in fewer frames may well bond in the next one, though they have not so far.
WELL_SAMPLED = 30


def calibrated(frames: Sequence[Frame], cutoff: float, sees_state: bool) -> Calibration:
    """For a fresh network, and still without a wall.

    Args:
        frames: The training frames.
        cutoff: In Å.
        sees_state: Whether the network is told each frame's charge and spin.
    """
    calibration = Calibration(cutoff, 1.0, _neighbours(frames, cutoff), {}, has_offsets=True)
    if sees_state:
        calibration = with_states(calibration, frames)
    graphs = [calibration.with_inputs(frame.graph, frame.labels.state) for frame in frames]
    energies = np.array([frame.labels.energy for frame in frames])
    calibration = with_reference(calibration, graphs, energies)

    forces = np.concatenate(list(map(forces_or_nan, frames)))
    sizes = forces[np.isfinite(forces)]
    if not len(sizes):
        rest = energies - [calibration.reference_energy(graph) for graph in graphs]
        sizes = rest / np.sqrt(list(map(len, graphs)))
    return replace(calibration, scale=float(np.sqrt(np.mean(sizes**2))) or 1.0)


def with_states(calibration: Calibration, frames: Sequence[Frame]) -> Calibration:
    """Add these frames' states to those that it knows. The network learns from what varies."""
    states = [frame.labels.state for frame in frames]
    spins = {state.spin for state in states if np.isfinite(state.spin)}
    counts_unpaired = 0 in spins if spins else calibration.spin_counts_unpaired
    stated = [*calibration.states, *(as_inputs(state, counts_unpaired) for state in states)]
    names = [name for name in USUAL_INPUTS if any(name in inputs for inputs in stated)]
    if not names:
        return calibration
    table = np.array([[(USUAL_INPUTS | inputs)[name] for name in names] for inputs in stated])
    learnt = [name for name, column in zip(names, table.T, strict=True) if _varies(name, column)]
    known = [
        dict(zip(names, row, strict=True)) for row in np.unique(table.round(), axis=0).tolist()
    ]
    return replace(
        calibration,
        states=sorted(known, key=_unusualness),
        input_energies={name: [0.0, 0.0] for name in learnt} | calibration.input_energies,
        spin_counts_unpaired=counts_unpaired,
    )


def with_reference(calibration: Calibration, graphs: Sequence[Graph], misses: Array) -> Calibration:
    """Move the reference energies to explain the most of `misses`, by least squares on each atom.

    Args:
        calibration: The one so far.
        graphs: The training frames, with their inputs.
        misses: `[frames]` in eV, each label less what is predicted so far.
    """
    elements = np.unique(np.concatenate([graph.z for graph in graphs]))
    columns = [element_counts(graphs, elements)]
    for name in calibration.input_energies:
        excess = np.array([graph.inputs[name] for graph in graphs]) - USUAL_INPUTS[name]
        columns.append(np.column_stack([excess, excess**2]))
    atoms = np.array(list(map(len, graphs)))
    steps = np.linalg.lstsq(np.hstack(columns) / atoms[:, None], misses / atoms, rcond=1e-10)[0]

    reference = dict(calibration.reference)
    for z, step in zip(elements.tolist(), steps.tolist(), strict=False):
        reference[z] = reference.get(z, 0.0) + step
    of_inputs = zip(calibration.input_energies, steps[len(elements) :].reshape(-1, 2), strict=True)
    input_energies = {
        name: (calibration.input_energies[name] + step).tolist() for name, step in of_inputs
    }
    return replace(calibration, reference=reference, input_energies=input_energies)


def with_wall(calibration: Calibration, graphs: Iterable[Graph]) -> Calibration:
    """Add the contacts of these training frames, which have their edges, to those that it knows."""
    shortest = np.full((NODE_TYPES, NODE_TYPES), np.inf)
    frames_with_pair = np.zeros_like(shortest)
    for first, second, distance in calibration.contacts or ():
        shortest[int(first), int(second)] = distance
        frames_with_pair[int(first), int(second)] = WELL_SAMPLED
    for graph in graphs:
        elements = tuple(graph.z[graph.edge_index])
        np.minimum.at(shortest, elements, graph.edge_lengths())
        frames_with_pair[elements] += 1  # once a frame, however many edges there are

    is_bonded = shortest < covalent_radii[:, None] + covalent_radii
    pairs = np.argwhere(np.triu(is_bonded | (frames_with_pair >= WELL_SAMPLED))).tolist()
    contacts = [[first, second, float(shortest[first, second])] for first, second in pairs]
    return replace(calibration, contacts=contacts)


def _neighbours(frames: Sequence[Frame], cutoff: float) -> float:
    graphs = [connect(frame.graph, cutoff) for frame in frames[:: 1 + len(frames) // SAMPLE]]
    lengths = torch.from_numpy(np.concatenate([graph.edge_lengths() for graph in graphs]))
    if not len(lengths):
        raise InputError(f"No two atoms are within data.cutoff={cutoff:g} Å.")
    return float(envelope(lengths, cutoff).sum()) / sum(map(len, graphs))


def _varies(name: str, values: Array) -> bool:
    if np.ptp(values) < LEAST_SPREAD:
        return False
    largest = values[np.abs(values).argmax()]
    if abs(largest) > LARGEST_INPUT:
        raise InputError(
            f"A frame has {name} {largest:g}, and a network takes up to {LARGEST_INPUT}. "
            "model.bound.sees_state=false fits without charge and spin."
        )
    return True


def _unusualness(inputs: Inputs) -> list[float]:
    return [abs(value - USUAL_INPUTS[name]) for name, value in inputs.items()]
