"""Frames whose elements are swapped, as when a batch was converted with another map of types.

Such a batch has bonds of its own, so it gets columns of its own and fits itself. It is found by
those bonds: with the elements swapped back they are the set's usual ones. A frame is named only
if the other frames then predict its forces and energy, and cannot predict them as it stands.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
from ase.data import chemical_symbols

from app.geometry.graph import Array
from app.geometry.neighbours import connect
from app.report.wording import listed
from app.scan.labels.columns import evenly
from app.scan.labels.fitting import Accuracy
from app.scan.labels.labelled import FramesToJudge
from app.scan.labels.misses import LEAST_COMPONENTS, REPAIRED, LabelComparison, compared
from app.scan.labels.predictions import LinearPotential
from app.scan.labels.sample import FitSample
from app.scan.labels.single_frames import USUAL
from app.scan.labels.verdicts import Fault, FaultKind

SHELL = 1.2  # times the distance to the nearest neighbour, within which neighbours are bonded
LENGTH_BIN = 0.06  # of log r
MOST_BONDS = 6  # that are told apart
LIKELIER = 0.4  # the least gain in an atom's log-likelihood, which is that of 60 against 40
TRIED_FRAMES = 6  # for each swap, before it is tried on all


def swaps_of(elements: int) -> Array:
    """`[swaps, elements]`: every permutation of a few elements, or each exchange of two."""
    if elements <= 4:
        return np.array(list(permutations(range(elements))))[1:]
    swaps = np.tile(np.arange(elements), (elements * (elements - 1) // 2, 1))
    for swap, (first, second) in zip(swaps, combinations(range(elements), 2), strict=True):
        swap[[first, second]] = second, first
    return swaps


def self_fitting_batch(
    data: FramesToJudge, sample: FitSample, potential: LinearPotential
) -> dict[int, Array]:
    """The sample's frames that have likelier bonds, and fitting labels, after a swap. With it."""
    frames = potential.sampled_frames
    swaps = swaps_of(len(potential.basis.elements))
    gains = _likelihood_gains(data, potential, swaps)
    usual = potential.accuracies(sample)
    batch: dict[int, Array] = {}
    for number, swap in enumerate(swaps):
        suspects = frames[gains[number] > np.maximum(LIKELIER, gains.max(axis=0) - LIKELIER)]
        if _fitting(data, potential, usual, evenly(suspects, TRIED_FRAMES), swap):
            batch |= dict.fromkeys(_fitting(data, potential, usual, suspects, swap), swap)
    return batch if len(batch) < len(frames) / 2 else {}


def swapped_frames(
    data: FramesToJudge,
    potential: LinearPotential,
    comparisons: dict[str, LabelComparison],
    batch: dict[int, Array],
) -> Iterator[Fault]:
    """Among the frames that `potential` misses. It must not have been fitted to `batch`."""
    forces = comparisons["forces"]
    usual = {label: comparison.accuracy for label, comparison in comparisons.items()}
    share = forces.miss / (forces.size + forces.accuracy.floor)
    is_missed = (forces.miss > USUAL * forces.usual_miss) | (share > 0.5)
    missed = forces.frames[is_missed & (forces.given > 0) & (forces.miss > forces.accuracy.floor)]
    worst = forces.frames[np.argsort(-forces.miss / forces.usual_miss, kind="stable")]
    probes = np.union1d(evenly(missed, TRIED_FRAMES), np.intersect1d(worst[:TRIED_FRAMES], missed))
    miss_of = dict(zip(forces.frames.tolist(), forces.miss.tolist(), strict=True))

    def repaired(frames: Array, swap: Array) -> list[int]:
        left = _fitting(data, potential, usual, frames, swap)
        return [frame for frame, miss in left.items() if miss < REPAIRED * miss_of[frame]]

    for swap in swaps_of(len(potential.basis.elements)):
        known = [frame for frame, its_swap in batch.items() if (its_swap == swap).all()]
        if known or repaired(probes, swap):
            for frame in repaired(np.union1d(missed, np.array(known, int)), swap):
                yield _fault(data, potential.basis.elements, frame, swap)


def _fitting(
    data: FramesToJudge,
    potential: LinearPotential,
    usual: dict[str, Accuracy],
    frames: Array,
    swap: Array,
) -> dict[int, float]:
    """Those that are predicted as well as any frame after the swap, with their forces' miss."""
    if not len(frames):
        return {}
    elements = potential.basis.elements
    graphs = (
        replace(graph, z=elements[swap[np.searchsorted(elements, graph.z)]])
        for graph in map(data.frames.graph, frames)
    )
    comparisons = compared(data, potential.predict(frames, graphs))
    if "forces" not in comparisons:
        return {}
    forces = comparisons["forces"]
    fits = forces.miss < USUAL * usual["forces"].expected_miss(forces.size)
    fits &= (forces.miss < forces.size / 2) & (forces.components >= LEAST_COMPONENTS / 2)
    if "energy" in comparisons and "energy" in usual:
        energy = comparisons["energy"]
        is_off = energy.miss > 2 * USUAL * usual["energy"].floor
        fits &= ~np.isin(forces.frames, energy.frames[is_off])
    return dict(zip(forces.frames[fits].tolist(), forces.miss[fits].tolist(), strict=True))


def _likelihood_gains(data: FramesToJudge, potential: LinearPotential, swaps: Array) -> Array:
    """`[swaps, frames]`: how much commoner a frame's bonds become, as a mean log ratio."""
    frames = potential.sampled_frames
    basis = potential.basis
    bonds = [_bonds(data, frame, basis.cutoff) for frame in frames]
    counts = np.array([len(length) for _, _, length, _ in bonds])
    first, second, length, valence = map(np.concatenate, zip(*bonds, strict=True))
    first, second = np.searchsorted(basis.elements, [first, second])
    shape = len(basis.elements), len(basis.elements), length.max(initial=0) + 2, MOST_BONDS + 1
    tally = np.ones(shape)
    for neighbouring_bin in (-1, 0, 1):
        np.add.at(tally, (first, second, length + neighbouring_bin, valence), 1)
    log_tally = np.log(tally)
    as_it_is = log_tally[first, second, length, valence]
    gains = [log_tally[swap[first], swap[second], length, valence] - as_it_is for swap in swaps]
    owner = np.repeat(np.arange(len(frames)), counts)
    return np.array([np.bincount(owner, gain, len(frames)) / counts.clip(min=1) for gain in gains])


def _bonds(data: FramesToJudge, frame: int, cutoff: float) -> tuple[Array, Array, Array, Array]:
    """Each bond's two elements, the bin of its length, and its first atom's number of bonds."""
    graph = connect(data.frames.graph(frame), cutoff)
    centre, neighbour = graph.edge_index
    distance = graph.edge_lengths()
    nearest = np.full(len(graph), np.inf)
    np.minimum.at(nearest, centre, distance)
    is_bond = distance < SHELL * nearest[centre]
    centre = centre[is_bond]
    length = 1 + (np.log(distance[is_bond].clip(min=0.5) / 0.5) / LENGTH_BIN).astype(int)
    valence = np.bincount(centre)[centre].clip(max=MOST_BONDS)
    return graph.z[centre], graph.z[neighbour[is_bond]], length, valence


def _fault(data: FramesToJudge, elements: Array, frame: int, swap: Array) -> Fault:
    z = data.frames.graph(frame).z
    changes = {old: new for old, new in zip(elements, elements[swap], strict=True) if old != new}
    names = [
        f"{chemical_symbols[old]} as {chemical_symbols[new]}"
        for old, new in changes.items()
        if old in z
    ]
    reason = f"its elements seem swapped: its labels fit the other frames only with {listed(names)}"
    atoms = np.flatnonzero(np.isin(z, list(changes)))
    return Fault(frame, FaultKind.SWAPPED_ELEMENTS, reason, tuple(atoms.tolist()))
