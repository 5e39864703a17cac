"""Frames of nearly one shape whose labels differ by more than that difference in shape explains.

Between two close frames the energy changes by the work of their forces and stress. Where the frames
lack those, or the label is no energy, the other close pairs of the set show how steep it can be.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from app.files.frame import Frame
from app.files.keys import ENERGY
from app.files.precision import DEFAULT_TOLERANCE
from app.geometry.graph import Array, lengths
from app.oracle.matching.lattices import STRAIN_LENGTH
from app.oracle.matching.moves import Displacement, smallest_move
from app.scan.duplicates.repeats import Nearness
from app.scan.floors import label_gaps, rounding
from app.scan.labels.result import Suspect
from app.scan.reading.loading import Intake

LISTED = 10  # pairs
EXAMINED = 200  # pairs, each of which takes a superposition
PAIRS_OF_A_FRAME = 3  # among those, or one wrong label would take them all
ROOM = 2  # times the work; enough also for forces that are per bohr
FORCE_NOISE = 0.03  # eV/Å, by which a DFT code's forces and stress may miss its energies
SCF_NOISE = 2e-4  # eV an atom, by which two runs on one structure may differ
STEEPEST_FORCE = 10  # eV/Å; it is allowed where too few pairs show how steep the label is
ENOUGH_PAIRS = 20  # for the set's own slopes to tell that
OUTLIER = 10  # times the slope that is steep in the set


class Steepness(NamedTuple):
    """The most that a label may change for each Å.

    Attributes:
        of_largest_step: Of the step of the atom that moves furthest.
        of_all_steps: Of the root of the sum of all squared steps.
    """

    of_largest_step: float
    of_all_steps: float


class ClosePairs(NamedTuple):
    """All pairs that the search for near-duplicates has matched. Each field is `[pairs]`.

    Attributes:
        first: The frame with the lower number.
        second: Its partner.
        distance: In Å.
        tolerance: In Å, the coarser one of the two frames.
        gap: The difference of their labels.
        noise: How much of that gap rounding, or the SCF, may have made.
        is_comparable: Whether they are near, in one state, labelled, and not both test frames.
    """

    first: Array
    second: Array
    distance: Array
    tolerance: Array
    gap: Array
    noise: Array
    is_comparable: Array

    @property
    def slope(self) -> Array:
        return self.gap / np.maximum(self.distance, self.tolerance)


def suspects(intake: Intake, near: Nearness, group: str) -> list[Suspect]:
    """List the suspect pairs, those with the most difference in label for their distance first.

    Args:
        intake: The frames, with the label that is scanned.
        near: The search for near-duplicates, which has run.
        group: "O3" or "SO3".
    """
    assert intake.target is not None
    data = near.data
    pairs = _close_pairs(intake, near)
    steepness = _steepness(pairs)
    examined = _steepest(pairs)
    frames = intake.inputs.frames_at(
        {*pairs.first[examined].tolist(), *pairs.second[examined].tolist()}
    )

    listed: list[Suspect] = []
    named: set[int] = set()
    for place in examined:
        first = int(pairs.first[place])
        second = int(pairs.second[place])
        if first in named or second in named or len(listed) == LISTED:
            continue
        large, small = sorted((first, second), key=lambda frame: -data.frames.size[frame])
        limit = 1.01 * pairs.distance[place] + 1e-9  # with room for rounding
        move = smallest_move(data.frames.graph(large), data.frames.graph(small), group, limit)
        if move is None:
            continue
        with_forces = None
        if intake.target.quantity == ENERGY:
            with_forces = frames[large], frames[small]
        sizes = data.frames.size[[large, small]]
        explained = _explained(move, with_forces, sizes, pairs.tolerance[place], steepness)
        if pairs.gap[place] <= pairs.noise[place] + explained:
            continue
        named.update((first, second))
        is_test = second >= data.size
        if is_test:
            second -= data.size
        listed.append(
            Suspect(
                frame=first,
                other_frame=second,
                other_is_test=is_test,
                distance=move.distance,
                label_difference=float(pairs.gap[place]),
            )
        )
    return listed


def _close_pairs(intake: Intake, near: Nearness) -> ClosePairs:
    assert intake.labels is not None and intake.target is not None
    data = near.data
    links = near.search.links
    first = np.minimum(links.frame, links.partner)
    second = np.maximum(links.frame, links.partner)
    gap = label_gaps(first, second, intake.labels, data.frames.size)
    tolerance = np.maximum(data.facts.tolerance[first], data.facts.tolerance[second])
    noise = rounding(intake.labels[first], intake.labels[second], data.frames.size[first])
    if intake.target.quantity == ENERGY:
        noise = np.maximum(noise, SCF_NOISE * data.frames.size[first])
    is_comparable = (links.distance <= np.maximum(near.within, tolerance)) & (first < data.size)
    is_comparable &= (near.state[first] == near.state[second]) & np.isfinite(gap)
    return ClosePairs(first, second, links.distance, tolerance, gap, noise, is_comparable)


def _steepness(pairs: ClosePairs) -> Steepness:
    """From the slopes between frames that are near, but no duplicates."""
    is_apart = pairs.is_comparable & (pairs.distance > pairs.tolerance)
    keys = pairs.first[is_apart] << 32 | pairs.second[is_apart]
    _, once_each = np.unique(keys, return_index=True)
    slopes = pairs.slope[is_apart][once_each]
    if len(slopes) >= ENOUGH_PAIRS:
        return Steepness(OUTLIER * float(np.quantile(slopes, 0.9)), 0.0)
    if len(slopes) > 2:
        return Steepness(OUTLIER * float(np.median(slopes)), STEEPEST_FORCE)
    return Steepness(0.0, STEEPEST_FORCE)


def _steepest(pairs: ClosePairs) -> list[int]:
    """The places of the pairs to examine, the steepest first."""
    differing = np.flatnonzero(pairs.is_comparable & (pairs.gap > pairs.noise))
    ranked = differing[np.argsort(-pairs.slope[differing], kind="stable")]
    examined: list[int] = []
    times_taken: Counter[int] = Counter()
    for place in ranked[: 100 * EXAMINED].tolist():
        frames = pairs.first[place], pairs.second[place]
        is_free = all(times_taken[frame] < PAIRS_OF_A_FRAME for frame in frames)
        if is_free and len(examined) < EXAMINED:
            times_taken.update(frames)
            examined.append(place)
    return examined


def _explained(
    move: Displacement,
    frames: tuple[Frame, Frame] | None,
    sizes: Array,
    tolerance: float,
    steepness: Steepness,
) -> float:
    """The largest change of the label that a move can make, for the smaller cell.

    Args:
        move: From the frame with more atoms to that with fewer.
        frames: Those two, if the label is the energy that their forces and stress belong to.
        sizes: Their numbers of atoms.
        tolerance: In Å, of their coordinates.
        steepness: What is allowed where they have no forces or stress.
    """
    large, small = sizes
    share = small / len(move.mapping)  # of the steps, which are those of a common cell
    rounded = 1e-6  # Å, of each coordinate
    if tolerance > DEFAULT_TOLERANCE:
        rounded = tolerance / 3
    steps = lengths(move.steps) + rounded
    strains = move.strains()
    stretch = STRAIN_LENGTH * np.linalg.norm(strains[0], 2)
    all_steps = float(np.sqrt(share * steps @ steps))
    all_stretches = small * stretch
    by_steps = max(steepness.of_largest_step * steps.max(), steepness.of_all_steps * all_steps)
    by_strain = max(steepness.of_largest_step * stretch, steepness.of_all_steps * all_stretches)
    if frames is None:
        return by_steps + by_strain

    first, second = (frame.labels.forces for frame in frames)
    if first is not None and second is not None:
        before = np.tile(first @ move.deformation, (len(move.mapping) // large, 1))
        work = [share * np.vdot(force, move.steps) for force in (before, second[move.mapping])]
        by_steps = ROOM * np.abs(work).max() + rounded * lengths(second).sum()
        by_steps += FORCE_NOISE * all_steps
    first, second = map(_stress_times_volume, frames)
    if first is not None and second is not None:
        work = [np.vdot(first, strains[0]) * small / large, np.vdot(second, strains[1])]
        by_strain = ROOM * np.abs(work).max() + FORCE_NOISE * all_stretches
    return by_steps + by_strain


def _stress_times_volume(frame: Frame) -> Array | None:
    if frame.labels.stress is None:
        return None
    return frame.labels.stress * abs(np.linalg.det(frame.graph.lattice))
