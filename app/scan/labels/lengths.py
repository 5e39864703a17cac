"""Positions in another unit of length, which the distances between neighbours give away."""

from dataclasses import replace

import numpy as np

from app.files.units import BOHR
from app.geometry.bond_lengths import LONGEST_BOND, SHORTEST_BOND, radii
from app.geometry.graph import Array
from app.geometry.neighbours import connect
from app.scan.labels.columns import evenly
from app.scan.labels.labelled import FramesToJudge

LENGTH_UNITS = {"bohr": BOHR, "nm": 10.0}  # in Å
MEASURED_FRAMES = 16
MOST = 0.9  # of the frames, and of their atoms
NOBLE_GASES = (2, 10, 18, 36, 54, 86)  # whose contacts are as long as bonds in bohr
GASES = (1, 7, 8, 9, 17)  # each of which alone may stand for a coarse-grained molecule


def other_unit_of_length(data: FramesToJudge, tightest: Array) -> str | None:
    """The unit in which the atoms would be bonded, if in Å hardly any are.

    Args:
        data: The whole set.
        tightest: Each frame's closest contact, in covalent radii.
    """
    frames = np.flatnonzero((data.frames.size > 2) | (data.frames.dims == 3))
    if not len(frames):
        return None
    if np.mean(tightest[frames] > LONGEST_BOND) >= MOST:
        unit = "bohr"
    elif np.mean(tightest[frames] < LONGEST_BOND / LENGTH_UNITS["nm"]) >= MOST:
        unit = "nm"
    else:
        return None
    frames = evenly(frames, MEASURED_FRAMES)
    elements = np.unique(data.frames.z[data.atoms_of(frames)])
    is_metal = data.frames.dims[frames].all() and elements[0] not in GASES
    if np.isin(elements, NOBLE_GASES).any() or (len(elements) == 1 and not is_metal):
        return None
    converted = in_unit(data, unit)
    nearest = np.concatenate([_nearest_in_radii(converted, int(frame)) for frame in frames])
    is_bonded = (nearest > SHORTEST_BOND) & (nearest < LONGEST_BOND)
    return unit if is_bonded.mean() >= MOST and np.median(nearest) > 0.8 else None


def in_unit(data: FramesToJudge, unit: str) -> FramesToJudge:
    """The set as it is read once that unit of length is named, which changes forces and stress."""
    size = LENGTH_UNITS[unit]
    frames = replace(data.frames, pos=size * data.frames.pos, lattice=size * data.frames.lattice)
    energy_unit = data.reading.units["energy"]
    units = {"energy": energy_unit}
    units |= {"forces": f"{energy_unit}/{unit}", "stress": f"{energy_unit}/{unit}³"}
    reading = replace(data.reading, units=units, settings={*data.reading.settings, "units"})
    return replace(
        data,
        frames=frames,
        forces=data.forces / size,
        stress=data.stress / size**3,
        reading=reading,
    )


def _nearest_in_radii(data: FramesToJudge, frame: int) -> Array:
    graph = data.frames.graph(frame)
    graph = connect(graph, 2 * LONGEST_BOND * radii(graph.z).max())
    in_radii = graph.edge_lengths() / radii(graph.z)[graph.edge_index].sum(axis=0)
    nearest = np.full(len(graph), np.inf)
    np.minimum.at(nearest, graph.edge_index[0], in_radii)
    return nearest
