"""A potential from a file of probes that another program has labelled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from ase import Atoms
from ase.stress import full_3x3_to_voigt_6_stress
from scipy.spatial.distance import pdist

from app.errors import InputError
from app.files.frame import Frame
from app.files.in_memory import from_atoms
from app.files.keys import ENERGY, FORCES, Wanted
from app.files.targets import require_named
from app.geometry.graph import Array, Graph, lengths
from app.geometry.lattice import fractional
from app.oracle.matching.isomorphism import isomorphism
from app.report.wording import counted, spans
from app.subjects.potential import Label, NotFinite, Potential, Probes, Unlabelled

TOLERANCE = 2e-4  # Å; it covers a program that writes four decimals
# What a program may do to a frame, and the probes that are there to test just that.
SPOILS = {
    "shifted": ("translation",),
    "turned": ("rotation", "reflection"),
    "reordered": ("permutation",),
    "wrapped": ("wrapping",),
}


@dataclass(frozen=True)
class Placement:
    """A frame as a probe: its atom `mapping[i]` is the probe's `i`, turned by `rotation`."""

    mapping: Array
    rotation: Array
    changes: list[str]

    def turned_back(self, energy: float, forces: Array | None, stress: Array | None) -> Label:
        """The frame's labels, in the probe's axes and order of atoms."""
        if forces is not None:
            forces = forces[self.mapping] @ self.rotation
        if stress is not None:
            stress = full_3x3_to_voigt_6_stress(self.rotation.T @ stress @ self.rotation)
        return Label(energy, forces, stress)


def from_results(
    path: str,
    frames: Sequence[Frame],
    probes: Probes,
    energy_key: str | None,
    forces_key: str | None,
) -> Potential:
    wanted = Wanted(energy_key, forces_key)
    frames = [replace(frame, wanted=wanted) for frame in frames]
    require_named(frames[:: 1 + len(frames) // 20], path)
    energy_key = energy_key or ENERGY
    found: dict[str, Label] = {}
    faults: dict[str, Exception] = {}
    strangers: list[int] = []
    repeats: list[int] = []
    moved: list[int] = []
    for number, frame in enumerate(frames):
        stated = frame.properties.get("probe")
        name = str(stated or _nearest(frame, probes, {*found, *faults}))
        if name not in probes or name in found:
            (repeats if name in found else strangers).append(number)
            continue
        placement = _placement(probes[name], frame)
        labels = frame.labels
        if placement is None:
            faults[name] = Unlabelled(
                "its atoms have moved against each other, or its cell has changed"
            )
        elif spoiled := [one for one in placement.changes if name.startswith(SPOILS[one])]:
            faults[name] = Unlabelled(f"its frame is {spoiled[0]}, which is what it tests")
        elif ENERGY not in labels.origins:
            faults[name] = Unlabelled(f"its frame has no {energy_key}")
        elif labels.energy is None:
            faults[name] = NotFinite(f"NaN, infinity or no number as its {energy_key}")
        elif FORCES in labels.broken:
            faults[name] = NotFinite(f"NaN or infinity in its {labels.origins[FORCES].key}")
        else:
            found[name] = placement.turned_back(labels.energy, labels.forces, labels.stress)
            if placement.changes:
                moved.append(number)

    def source(name: str) -> Label:
        if name not in found:
            raise faults.get(name, Unlabelled("it is missing from the file"))
        return found[name]

    remarks = (
        (strangers, "match no probe, and are left out"),
        (repeats, "repeat an earlier probe, and are left out"),
        (moved, "were shifted, turned, wrapped or reordered, and are mapped back"),
    )
    notes = [
        f"{counted(len(some), 'frame')} ({spans(some)}) {what}." for some, what in remarks if some
    ]
    if not found:
        raise InputError(f"No frame of {path} is a labelled probe. Label what gwl probes writes.")
    return Potential(Path(path).name.partition(".")[0], probes, source, notes=notes)


def _nearest(frame: Frame, probes: Probes, taken: set[str]) -> str | None:
    """For a frame that has lost its name: the free probe that it is least far from."""
    graph, (box, pbc) = frame.graph, frame.box or (np.zeros((3, 3)), np.zeros(3, bool))
    formula, distances, ranked = sorted(graph.z), np.sort(pdist(graph.pos)), []
    for name, probe in probes.items():
        if name in taken or len(probe) != len(graph) or sorted(probe.numbers) != formula:
            continue
        shape = np.abs(np.sort(pdist(probe.positions)) - distances).max(initial=0)
        if shape <= 2 * TOLERANCE or probe.pbc.any():
            offsets = graph.pos - probe.positions
            is_other_cell = np.abs(probe.cell.array - box).max() > TOLERANCE
            deformed, is_open_elsewhere = np.ptp(offsets, axis=0).max(), (pbc != probe.pbc).any()
            is_other_crystal = is_other_cell and probe.pbc.any()
            ranks = is_other_crystal, round(deformed, 4), is_other_cell, is_open_elsewhere
            ranked.append((*ranks, np.abs(offsets).max(), name))
    return min(ranked)[-1] if ranked else None


def _placement(probe: Atoms, frame: Frame) -> Placement | None:
    wanted, given = from_atoms(probe).graph, frame.graph
    if not wanted.periodic:  # a program that needs a cell may have made the box periodic
        given = Graph(given.z, given.pos)
    if len(wanted) != len(given) or wanted.lattice.shape != given.lattice.shape:
        return None
    order, same_order = np.arange(len(wanted)), (wanted.z == given.z).all()
    if same_order and np.allclose(wanted.lattice, given.lattice, atol=TOLERANCE):
        offsets = given.pos - wanted.pos
        if np.abs(offsets).max() <= TOLERANCE:
            return Placement(order, np.eye(3), [])
        if np.ptp(offsets, axis=0).max() <= TOLERANCE:
            return Placement(order, np.eye(3), ["shifted"])
        if wanted.periodic:
            cells = np.round(fractional(offsets, wanted.lattice))
            if lengths(offsets - cells @ wanted.lattice).max() <= TOLERANCE:
                return Placement(order, np.eye(3), ["wrapped"])
    if (fit := isomorphism(wanted, given, "SO3", TOLERANCE)) is None:
        return None
    changes = {
        "shifted": lengths(given.pos.mean(axis=0) - wanted.pos.mean(axis=0)) > TOLERANCE,
        "turned": not np.allclose(fit.rotation, np.eye(3), atol=1e-3),
        "reordered": (fit.mapping != order).any(),
    }
    return Placement(fit.mapping, fit.rotation, [one for one, holds in changes.items() if holds])
