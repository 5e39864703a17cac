"""A potential from a file of probes that another program has labelled.

That program may have dropped a frame's name, and shifted, rotated, wrapped or reordered its atoms.
Each frame is matched to its probe, and its labels are mapped back.
"""

from collections.abc import Container, Sequence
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
LEAST_ROTATION = 1e-3  # rad; that rounding can give a smaller one
SAMPLE_SIZE = 20  # frames, in which the keys of the labels are looked for
# What a program may do to a frame, and the probes that are there to test just that.
SPOILED_BY = {
    "shifted": ("translation",),
    "rotated": ("rotation", "reflection"),
    "reordered": ("permutation",),
    "wrapped": ("wrapping",),
}


@dataclass(frozen=True)
class FrameMatch:
    """How a frame superimposes on its probe.

    Attributes:
        mapping: `[atoms]`; the frame's atom `mapping[i]` is the probe's atom `i`.
        rotation: `[3, 3]`, which takes the probe's axes to the frame's.
        changes: What was done to the frame, as keys of `SPOILED_BY`.
    """

    mapping: Array
    rotation: Array
    changes: list[str]

    def mapped_back(self, energy: float, forces: Array | None, stress: Array | None) -> Label:
        """The frame's forces `[atoms, 3]` and stress `[3, 3]`, in the probe's axes and order."""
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
    """Make a potential that answers from a labelled file.

    Args:
        path: The file, which gives the potential its name.
        frames: Its frames, in any order.
        probes: The structures that they should be, by name.
        energy_key: Under which the file has its energies, unless that is the usual key.
        forces_key: The same for the forces.

    Raises:
        InputError: If no frame is a labelled probe.
    """
    wanted = Wanted(energy_key, forces_key)
    frames = [replace(frame, wanted=wanted) for frame in frames]
    require_named(frames[:: 1 + len(frames) // SAMPLE_SIZE], path)

    labels: dict[str, Label] = {}
    errors: dict[str, Exception] = {}
    unmatched = []
    repeated = []
    moved = []
    for number, frame in enumerate(frames):
        stated_name = frame.properties.get("probe")
        name = str(stated_name or _nearest_probe(frame, probes, taken={*labels, *errors}))
        if name in labels:
            repeated.append(number)
            continue
        if name not in probes:
            unmatched.append(number)
            continue
        try:
            match = _usable_match(name, probes[name], frame)
            labels[name] = _label(frame, match, energy_key or ENERGY)
        except (Unlabelled, NotFinite) as error:
            errors[name] = error
            continue
        if match.changes:
            moved.append(number)
    if not labels:
        raise InputError(f"No frame of {path} is a labelled probe. Label what gwl probes writes.")

    def source(name: str) -> Label:
        if name not in labels:
            raise errors.get(name, Unlabelled("it is missing from the file"))
        return labels[name]

    notes = []
    for numbers, what in (
        (unmatched, "match no probe, and are left out"),
        (repeated, "repeat an earlier probe, and are left out"),
        (moved, "were shifted, rotated, wrapped or reordered, and are mapped back"),
    ):
        if numbers:
            notes.append(f"{counted(len(numbers), 'frame')} ({spans(numbers)}) {what}.")
    stem = Path(path).name.partition(".")[0]
    return Potential(stem, probes, source, notes=notes)


def _usable_match(name: str, probe: Atoms, frame: Frame) -> FrameMatch:
    match = _superimpose(probe, frame)
    if match is None:
        raise Unlabelled("its atoms have moved against each other, or its cell has changed")
    for change in match.changes:
        if name.startswith(SPOILED_BY[change]):
            raise Unlabelled(f"its frame is {change}, which is what it tests")
    return match


def _label(frame: Frame, match: FrameMatch, energy_key: str) -> Label:
    labels = frame.labels
    if ENERGY not in labels.origins:
        raise Unlabelled(f"its frame has no {energy_key}")
    if labels.energy is None:
        raise NotFinite(f"NaN, infinity or no number as its {energy_key}")
    if FORCES in labels.broken:
        raise NotFinite(f"NaN or infinity in its {labels.origins[FORCES].key}")
    return match.mapped_back(labels.energy, labels.forces, labels.stress)


def _nearest_probe(frame: Frame, probes: Probes, taken: Container[str]) -> str | None:
    """For a frame that has lost its name: the free probe that it is least far from."""
    graph = frame.graph
    cell, pbc = frame.box or (np.zeros((3, 3)), np.zeros(3, bool))
    composition = sorted(graph.z)
    distances = np.sort(pdist(graph.pos))
    candidates = []
    for name, probe in probes.items():
        if name in taken or len(probe) != len(graph) or sorted(probe.numbers) != composition:
            continue
        is_crystal = probe.pbc.any()
        shape_error = np.abs(np.sort(pdist(probe.positions)) - distances).max(initial=0)
        if shape_error > 2 * TOLERANCE and not is_crystal:  # a crystal may have been wrapped
            continue
        offsets = graph.pos - probe.positions
        has_other_cell = np.abs(probe.cell.array - cell).max() > TOLERANCE
        deformation = round(np.ptp(offsets, axis=0).max(), 4)
        has_other_pbc = (pbc != probe.pbc).any()
        shift = np.abs(offsets).max()
        # From the difference that matters most to that which matters least.
        mismatch = (
            is_crystal and has_other_cell,
            deformation,
            has_other_cell,
            has_other_pbc,
            shift,
        )
        candidates.append((mismatch, name))
    if not candidates:
        return None
    _, name = min(candidates)
    return name


def _superimpose(probe: Atoms, frame: Frame) -> FrameMatch | None:
    """None if the frame is another structure."""
    expected = from_atoms(probe).graph
    given = frame.graph
    if not expected.periodic:  # a program that needs a cell may have made the box periodic
        given = Graph(given.z, given.pos)
    if len(expected) != len(given) or expected.lattice.shape != given.lattice.shape:
        return None
    same_order = np.arange(len(expected))
    changes = _changes_in_place(expected, given)
    if changes is not None:
        return FrameMatch(same_order, np.eye(3), changes)

    fit = isomorphism(expected, given, "SO3", TOLERANCE)
    if fit is None:
        return None
    changes = []
    if lengths(given.pos.mean(axis=0) - expected.pos.mean(axis=0)) > TOLERANCE:
        changes.append("shifted")
    if not np.allclose(fit.rotation, np.eye(3), atol=LEAST_ROTATION):
        changes.append("rotated")
    if (fit.mapping != same_order).any():
        changes.append("reordered")
    return FrameMatch(fit.mapping, fit.rotation, changes)


def _changes_in_place(expected: Graph, given: Graph) -> list[str] | None:
    """The usual cases, which need no search. None if atoms may have been rotated or reordered."""
    if (expected.z != given.z).any():
        return None
    if not np.allclose(expected.lattice, given.lattice, atol=TOLERANCE):
        return None
    offsets = given.pos - expected.pos
    if np.abs(offsets).max() <= TOLERANCE:
        return []
    if np.ptp(offsets, axis=0).max() <= TOLERANCE:
        return ["shifted"]
    if expected.periodic:
        whole_cells = np.round(fractional(offsets, expected.lattice))
        if lengths(offsets - whole_cells @ expected.lattice).max() <= TOLERANCE:
            return ["wrapped"]
    return None
