"""A basis to suit a set: its cutoff, and as many columns as its labels can determine."""

import numpy as np

from app.geometry.graph import Array, Graph
from app.geometry.neighbours import connect
from app.linear.basis import Basis
from app.scan.labels.labelled import FramesToJudge
from app.scan.labels.sample import MOST_FORCES

REACH = 2.15  # in distances to the nearest neighbour, which takes in the third or fourth shell
SHORTEST_CUTOFF = 4.0  # Å
LONGEST_CUTOFF = 6.0
ANGLE_NEIGHBOURS = 24  # of an atom, between which angles count
MEASURED_FRAMES = 15
MOST_CHANNELS = 9
LEAST_CHANNELS = 3
MOST_COLUMNS = 620  # the time of a fit grows with their square
LABELS_PER_COLUMN = 4


def basis_for(data: FramesToJudge, frames: Array) -> Basis:
    elements = np.unique(data.frames.z[data.atoms_of(frames)])
    spacing = usual_spacing(data, frames)
    cutoff = float(np.clip(REACH * spacing, SHORTEST_CUTOFF, LONGEST_CUTOFF))
    angle_cutoff = _angle_cutoff(data, frames, cutoff)
    forces = min(int(data.is_force_label[data.atoms_of(frames)].sum()), MOST_FORCES)
    labels = 3 * forces + np.isfinite(data.stress[frames]).sum() + len(frames)
    room = min(MOST_COLUMNS, labels / LABELS_PER_COLUMN)
    pair_functions = 12 if len(elements) <= 6 else 7
    order = 4 if len(elements) == 1 and room > 200 else 3
    # One element needs only its radial functions; more need a few for each.
    for channels in range(min(MOST_CHANNELS, 7 + len(elements)), LEAST_CHANNELS - 1, -1):
        basis = Basis(elements, cutoff, angle_cutoff, pair_functions, channels, order)
        if len(basis.prior) <= room:
            break
    return basis


def _angle_cutoff(data: FramesToJudge, frames: Array, cutoff: float) -> float:
    """Shorter than the cutoff in dense matter, whose many edges would take too long."""
    graphs = [connect(data.frames.graph(i), cutoff) for i in evenly(frames, MEASURED_FRAMES)]
    neighbours = np.median([len(graph.shift) / len(graph) for graph in graphs])
    share = np.cbrt(ANGLE_NEIGHBOURS / max(neighbours, 1))
    return cutoff * float(np.clip(share, 0.7, 0.95))


def usual_spacing(data: FramesToJudge, frames: Array) -> float:
    """The median distance from an atom to its nearest neighbour, in some of these frames."""
    graphs = map(data.frames.graph, evenly(frames, MEASURED_FRAMES))
    return float(np.median([np.median(nearest_distances(graph)) for graph in graphs]))


def nearest_distances(graph: Graph) -> Array:
    """For each atom, up to the longest cutoff."""
    connected = connect(graph, LONGEST_CUTOFF)
    nearest = np.full(len(graph), LONGEST_CUTOFF)
    np.minimum.at(nearest, connected.edge_index[0], connected.edge_lengths())
    return nearest


def evenly(items: Array, most: int) -> Array:
    """At most so many of them, evenly spaced."""
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]
