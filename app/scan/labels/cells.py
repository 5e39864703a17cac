"""A run at constant pressure whose frames were all saved with one cell."""

from dataclasses import replace

import numpy as np

from app.geometry.graph import Array
from app.scan.labels.columns import evenly
from app.scan.labels.factors import EXPLAINED, Witness
from app.scan.labels.result import SetFault

POORLY_FITTED = 0.15  # the miss, as a share of the forces, from which the cells are in doubt
STEPS = np.array([0, -0.16, -0.08, -0.04, 0.04, 0.08, 0.16])  # Å, added to a side of the cell
TRIED_FRAMES = 10
TRIED_ATOMS = 800
LEAST_FRAMES = 3  # that a new cell must repair, and at least a third of those tried
BETTER = 0.75  # the greatest share of the miss that it may leave


def one_cell_for_all(by_forces: Witness) -> SetFault | None:
    """Whether frames that share a cell fit better once each has a size of its own.

    The atoms stay where they are, so only the contacts across the cell's faces change.
    """
    frames = by_forces.data.frames
    crystals = by_forces.frames[frames.dims[by_forces.frames] == 3]
    volumes = by_forces.data.volume_per_atom[crystals]
    if by_forces.miss < POORLY_FITTED or 2 * len(crystals) < len(by_forces.frames):
        return None
    if np.mean(np.isclose(volumes, np.median(volumes))) < 0.8:
        return None
    count = int(np.clip(TRIED_ATOMS / frames.size[crystals].mean(), 2 * LEAST_FRAMES, TRIED_FRAMES))
    misses = np.array([_misses(by_forces, frame) for frame in evenly(crystals, count)])
    is_repaired = misses.min(axis=1) < np.minimum(BETTER * misses[:, 0], EXPLAINED)
    if is_repaired.sum() < max(LEAST_FRAMES, len(misses) / 3):
        return None
    reason = (
        "The labels do not fit the cells: the frames share one cell, but their forces fit better "
        "with cells of other sizes, as if a run at constant pressure was saved with its first cell."
    )
    labels = ["energy", "forces", "stress"]
    return SetFault(kind="wrong_cells", labels=labels, is_test=False, reason=reason, repairs=[])


def _misses(by_forces: Witness, frame: int) -> Array:
    """The held-out miss as a share of the frame's forces, for each of the `STEPS`."""
    data = by_forces.data
    sample = by_forces.sample
    graph = data.frames.graph(frame)
    side = np.cbrt(abs(np.linalg.det(graph.lattice)))
    graphs = [replace(graph, lattice=graph.lattice * (1 + step / side)) for step in STEPS]
    fold = sample.fold[np.searchsorted(sample.frames, frame)]
    coefficients = by_forces.unit * by_forces.fits.coefficients[fold, :, 0]
    forces = np.concatenate([rows.forces @ coefficients for rows in sample.basis.batches(graphs)])
    atoms = data.atoms_of(np.array([frame]))
    is_label = data.is_force_label[atoms]
    labels = data.forces[atoms][is_label]
    misses = forces.reshape(len(STEPS), -1, 3)[:, is_label] - labels
    return np.linalg.norm(misses, axis=(1, 2)) / np.linalg.norm(labels)
