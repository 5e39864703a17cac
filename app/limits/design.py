"""A sample as one table of weighted rows and labels.

The weights make the squared misses of a frame of N atoms add up to ΔE² / N plus the mean of ΔF²,
which is the loss that a fit of a network minimises.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.files.keys import ENERGY
from app.geometry.graph import Array, element_counts
from app.limits.sample import Sample
from app.linear.ladder.columns import Columns
from app.linear.ladder.functions import RadialFunctions
from app.linear.ladder.rungs import Rung
from app.report import progress

CONSTANT = Rung(0.0, 1, 0, 2)  # of a column that every rung has
CALIBRATION_ATOMS = 1_500  # on which the features' sizes are measured
MOST_STATES = 8  # the commonest, which get columns of their own
MOST_STATE_COLUMNS = 400  # of splines, over all further states


@dataclass(frozen=True)
class Design:
    """The rows of all frames' labels come first, and then those of their forces.

    Attributes:
        rows: `[rows, columns]`.
        labels: `[rows]`, less what the composition alone explains.
        frame: The frame of each row.
        weight: What each row and its label have been multiplied by.
        rungs: `[columns, 4]`, the least rung that has each column.
        is_spline: For each column, whether it counts atoms or pairs. Those need almost no prior.
        needs_state: For each column, whether only a model that is told the state has it.
    """

    rows: Array
    labels: Array
    frame: Array
    weight: Array
    rungs: Array
    is_spline: Array
    needs_state: Array

    @classmethod
    def of(cls, sample: Sample, cutoffs: list[float]) -> Self:
        functions = RadialFunctions(sample.elements, cutoffs, float(sample.nearest.min()))
        step = 1 + sample.sizes.sum() // CALIBRATION_ATOMS
        columns = Columns(functions, sample.graphs[::step])
        of_frames, of_forces = _rows(sample, columns)
        counts = element_counts(sample.graphs, sample.elements)

        frames = np.arange(len(sample.frames))
        frame_weight = np.ones(len(frames))
        if sample.target.quantity == ENERGY:
            frame_weight = sample.sizes**-0.5
        elif not _grows(sample.values, counts):  # then it is a mean over the atoms, as a gap is
            counts = counts / sample.sizes[:, None]
            of_frames /= sample.sizes[:, None]
        components = np.array([3 * len(chosen) for chosen in sample.chosen])
        frame = np.concatenate([frames, np.repeat(frames, components)])
        weight = np.concatenate([frame_weight, np.repeat(components, components) ** -0.5])

        # The composition explains the bulk of each sum, which single precision could not hold.
        of_frames = _less_the_composition(of_frames, counts, frame_weight)
        values = _less_the_composition(sample.values[:, None], counts, frame_weight)[:, 0]
        labels = np.concatenate(
            [values, *(sample.forces(number).ravel() for number in frames.tolist())]
        )

        of_elements = np.pad(counts, ((0, len(of_forces)), (0, 0)))
        of_rungs = np.vstack([of_frames, of_forces], dtype=np.float32)
        splines = of_rungs[:, : columns.pair_count]
        of_states, state_rungs = _of_states(sample.states[frame], frame, splines, columns)
        rows = np.hstack([of_elements, of_states, of_rungs], dtype=np.float32)
        rows *= weight[:, None]
        place = np.arange(rows.shape[1]) - counts.shape[1]
        return cls(
            rows=rows,
            labels=weight * labels,
            frame=frame,
            weight=weight,
            rungs=np.vstack([[CONSTANT] * counts.shape[1], state_rungs, columns.rungs]),
            is_spline=place < len(state_rungs) + columns.pair_count,
            needs_state=(place >= 0) & (place < len(state_rungs)),
        )


def _rows(sample: Sample, columns: Columns) -> tuple[Array, Array]:
    """Of the labels `[frames, columns]`, and of the forces `[components, columns]`."""
    progress.stage("Computing what each rung sees", len(sample.frames))
    of_frames = []
    of_forces = []
    for graph, chosen in zip(sample.graphs, sample.chosen, strict=True):
        energy, forces = columns.rows(graph, chosen)
        of_frames.append(energy)
        of_forces.append(forces)
        progress.advance()
    return np.array(of_frames), np.concatenate(of_forces)


def _grows(values: Array, counts: Array) -> bool:
    """Whether the numbers of the atoms explain a label better than their shares do."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    by_counts, by_shares = (
        np.linalg.norm(_less_the_composition(values[:, None], table, np.ones(len(values))))
        for table in (counts, shares)
    )
    return bool(by_counts < by_shares)


def _less_the_composition(values: Array, counts: Array, weight: Array) -> Array:
    """What a least-squares fit by the `counts` of elements leaves of each column of `values`."""
    fit = np.linalg.lstsq(weight[:, None] * counts, weight[:, None] * values)[0]
    return values - counts @ fit


def _of_states(state: Array, frame: Array, splines: Array, columns: Columns) -> tuple[Array, Array]:
    """Each state but the commonest gets a constant, and splines of its own while there is room.

    Args:
        state: That of each row's frame.
        frame: The frame of each row.
        splines: `[rows, pair columns]`.
        columns: The ladder's.

    Returns:
        The new columns `[rows, new]`, and their rungs `[new, 4]`.
    """
    is_label = np.arange(len(frame)) <= frame.max()
    commonest_first = np.argsort(-np.bincount(state[is_label]), kind="stable")
    new = [np.empty((len(frame), 0))]
    rungs = [np.empty((0, 4))]
    for rank, number in enumerate(commonest_first[1:MOST_STATES], start=1):
        in_the_state = (state == number)[:, None]
        new.append(in_the_state & is_label[:, None])
        rungs.append(np.array([CONSTANT]))
        if rank * columns.pair_count <= MOST_STATE_COLUMNS:
            new.append(in_the_state * splines)
            rungs.append(columns.rungs[: columns.pair_count])
    return np.hstack(new), np.vstack(rungs)
