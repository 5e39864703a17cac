"""Frames of nearly one shape whose labels differ by more than that difference in shape explains.

Between two close frames the energy changes by the work of their forces and stress. Where the frames
lack those, or the label is no energy, the other close pairs of the set show how steep it can be.
"""

from collections import Counter
from collections.abc import Iterator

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

LISTED, EXAMINED = 10, 200  # pairs
ROOM = 2  # times the work; enough also for forces that are per bohr
FORCE_NOISE = 0.03  # eV/Å, by which a DFT code's forces and stress may miss its energies
SCF_NOISE = 2e-4  # eV an atom, by which two runs on one structure may differ
STEEPEST_FORCE = 10  # eV/Å
OUTLIER, ENOUGH_PAIRS = 10, 20  # times the slope that is steep in a set with this many close pairs


def suspects(intake: Intake, near: Nearness, group: str) -> list[Suspect]:
    """Those with the most difference in label for their distance come first."""
    assert intake.labels is not None and intake.target is not None
    data, links = near.data, near.search.links
    low, high = np.minimum(links.frame, links.partner), np.maximum(links.frame, links.partner)
    gaps = label_gaps(low, high, intake.labels, data.frames.size)
    tolerance = np.maximum(data.facts.tolerance[low], data.facts.tolerance[high])
    is_near = (links.distance <= np.maximum(near.within, tolerance)) & (low < data.size)
    is_near &= (near.state[low] == near.state[high]) & np.isfinite(gaps)
    slopes = gaps / np.maximum(links.distance, tolerance)
    is_apart = is_near & (links.distance > tolerance)
    steep = _steep(slopes[is_apart][np.unique(low[is_apart] << 32 | high[is_apart], True)[1]])
    blur = rounding(intake.labels[low], intake.labels[high], data.frames.size[low])
    is_energy = intake.target.quantity == ENERGY
    if is_energy:
        blur = np.maximum(blur, SCF_NOISE * data.frames.size[low])
    differing = np.flatnonzero(is_near & (gaps > blur))
    chosen = list(
        _of_many_frames(differing[np.argsort(-slopes[differing], kind="stable")], low, high)
    )
    frames = intake.inputs.frames_at({*low[chosen].tolist(), *high[chosen].tolist()})
    found: list[Suspect] = []
    named: set[int] = set()
    for link in chosen:
        pair = int(low[link]), int(high[link])
        if named.intersection(pair) or len(found) == LISTED:  # one wrong label would fill the list
            continue
        large, small = sorted(pair, key=lambda frame: -data.frames.size[frame])
        limit = 1.01 * links.distance[link] + 1e-9
        move = smallest_move(data.frames.graph(large), data.frames.graph(small), group, limit)
        two = (frames[large], frames[small]) if is_energy else None
        sizes = data.frames.size[[large, small]]
        if move is None or gaps[link] <= blur[link] + _explained(
            move, two, sizes, tolerance[link], steep
        ):
            continue
        named.update(pair)
        found.append(
            Suspect(
                frame=pair[0],
                other_frame=pair[1] - data.size if pair[1] >= data.size else pair[1],
                other_is_test=pair[1] >= data.size,
                distance=move.distance,
                label_difference=float(gaps[link]),
            )
        )
    return found


def _steep(slopes: Array) -> tuple[float, float]:
    """The most that a label may change for each Å: of the distance, and of all steps together."""
    if len(slopes) >= ENOUGH_PAIRS:
        return OUTLIER * float(np.quantile(slopes, 0.9)), 0.0
    return OUTLIER * float(np.median(slopes)) if len(slopes) > 2 else 0.0, STEEPEST_FORCE


def _of_many_frames(ranked: Array, low: Array, high: Array) -> Iterator[int]:
    """The first pairs, with no frame in more than three of them."""
    seen: Counter[int] = Counter()
    for link in ranked[: 100 * EXAMINED].tolist():
        if seen.total() < 2 * EXAMINED and max(seen[low[link]], seen[high[link]]) < 3:
            seen.update((low[link], high[link]))
            yield link


def _explained(
    move: Displacement,
    frames: tuple[Frame, Frame] | None,
    sizes: Array,
    tolerance: float,
    steep: tuple[float, float],
) -> float:
    """The largest change of the label that this move can make, for the smaller cell."""
    large, small = sizes
    share = small / len(move.mapping)  # of the steps, which are those of a common cell
    rounded = tolerance / 3 if tolerance > DEFAULT_TOLERANCE else 1e-6  # of each coordinate
    steps, strains = lengths(move.steps) + rounded, move.strains()
    stretch = STRAIN_LENGTH * np.linalg.norm(strains[0], 2)
    all_steps, all_stretches = float(np.sqrt(share * steps @ steps)), small * stretch
    by_steps = max(steep[0] * steps.max(), steep[1] * all_steps)
    by_strain = max(steep[0] * stretch, steep[1] * all_stretches)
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
    stress = frame.labels.stress
    return None if stress is None else stress * abs(np.linalg.det(frame.graph.lattice))
