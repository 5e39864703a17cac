"""Faults that one frame shows by itself: no number, no convergence, no label, or no room."""

from collections.abc import Iterator

import numpy as np

from app.files.keys import QUANTITIES
from app.geometry.graph import Array
from app.geometry.neighbours import connect
from app.scan.labels.verdicts import Fault, FaultKind
from app.scan.reading.dataset import DataSet

SHORTEST_SCAN = 5  # frames in a row without forces, which were then left out on purpose
ALWAYS_TOO_CLOSE = 0.35  # Å; half the shortest bond
TOO_CLOSE = 0.8  # Å, if that is also under
TOO_CLOSE_IN_RADII = 0.45
TOO_CLOSE_IN_A_DIMER = 0.1  # Å. A dimer's curve goes far up its wall on purpose


def broken_labels(data: DataSet) -> Iterator[Fault]:
    for frame, column in np.argwhere(data.labels.is_broken).tolist():
        reason = f"NaN, infinity or no number in its {QUANTITIES[column]}"
        yield Fault(frame, FaultKind.NOT_A_NUMBER, reason)


def unconverged(data: DataSet) -> Iterator[Fault]:
    for frame in np.flatnonzero(~data.labels.is_converged).tolist():
        yield Fault(frame, FaultKind.UNCONVERGED, "the file says that its SCF did not converge")


def missing_labels(data: DataSet) -> Iterator[Fault]:
    """Good sets often have a stress on some frames only, and scans or lone atoms with no forces."""
    for part in np.split(np.arange(len(data.frames)), [data.size]):
        has_energy, has_forces, _ = data.labels.is_given[part].T
        lacks_forces = ~has_forces & (data.frames.size[part] > 1)
        is_scan = _in_long_runs(lacks_forces)
        sides = {
            "energy": (has_energy, ~has_energy),
            "forces": (has_forces, lacks_forces & ~is_scan),
        }
        for label, (has_it, lacks_it) in sides.items():
            if lacks_it.sum() <= has_it.sum():
                reason = f"it has no {label}, which {has_it.sum():,} others have"
                for frame in part[lacks_it].tolist():
                    yield Fault(frame, FaultKind.MISSING_LABEL, reason)


def _in_long_runs(is_marked: Array) -> Array:
    run = np.cumsum(~is_marked)
    return is_marked & (np.bincount(run, is_marked)[run] >= SHORTEST_SCAN)


def overlaps(data: DataSet) -> Iterator[Fault]:
    for frame in np.flatnonzero(_has_overlap(data)).tolist():
        distance = float(data.contacts.tightest[frame, 1])
        graph = connect(data.frames.graph(frame), distance + 1e-3)
        first, second = graph.edge_index[:, np.abs(graph.edge_lengths() - distance).argmin()]
        atoms = tuple(sorted({int(first), int(second)}))
        pair = f"atoms {atoms[0]} and {atoms[-1]}"
        if first == second:
            pair = f"atom {first} and its periodic image"
        reason = f"{pair} overlap: they are {distance:.2f} Å apart"
        yield Fault(frame, FaultKind.OVERLAP, reason, atoms, -distance)


def _has_overlap(data: DataSet) -> Array:
    in_radii, distance = data.contacts.tightest.T
    is_close = (in_radii < TOO_CLOSE_IN_RADII) & (distance < TOO_CLOSE)
    is_close |= distance < ALWAYS_TOO_CLOSE
    return np.where(data.frames.size > 2, is_close, distance < TOO_CLOSE_IN_A_DIMER)
