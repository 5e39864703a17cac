"""All the structures that the sections ask about, and those structures as files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ase import Atoms
from ase.stress import voigt_6_to_full_3x3_stress
from scipy.spatial.distance import pdist

from app.audit.potential.sections import SECTIONS
from app.audit.potential.species import CARBON, HYDROGEN, NOBLE_GASES, ORGANIC, Species
from app.errors import InputError
from app.files.formats.xyz_text import as_text
from app.files.frame import Frame
from app.files.in_memory import from_atoms
from app.files.source import SourceFile
from app.files.writing import check_destination, write_frames
from app.geometry.graph import Array
from app.stored import FORMAT_VERSION
from app.subjects.potential import Label, Potential, Probes

# Users label a file of probes by its frame numbers, so its order stays as it is. The probes of any
# section that is not named here follow at the end.
FILE_ORDER = (
    *("noise", "symmetry", "forces", "periodic_forces", "extensivity", "dimers", "reach", "pairs"),
    *("small_cases", "cells", "stress", "triplets", "crossing", "strain", "force_constants"),
)


def all_probes(species: Species) -> Probes:
    """The fixed probes of all the sections, by name."""
    probes_by_section: dict[str, Probes] = {key: {} for key in FILE_ORDER}
    for section in SECTIONS:
        if section.probes is not None:
            probes_by_section[section.key] = section.probes(species)
    probes: Probes = {}
    for structures in probes_by_section.values():
        probes |= structures
    return probes


def species_of_a_file(frames: Sequence[Frame]) -> Species:
    """Its elements, with those radii of the noble gases at which most frames are probes."""
    species = Species.in_frames(frames)
    if set(species.numbers).isdisjoint(NOBLE_GASES):
        return species
    sizes = [_size(frame.graph.pos) for frame in frames]

    def frames_that_fit(candidate: Species) -> int:
        expected = {_size(atoms.positions) for atoms in all_probes(candidate).values()}
        return sum(size in expected for size in sizes)

    return max(species, replace(species, van_der_waals=False), key=frames_that_fit)


def _size(positions: Array) -> tuple[int, float]:
    """The number of atoms and their longest distance in Å, which no rigid motion changes."""
    return len(positions), round(float(pdist(positions).max(initial=0)), 2)


def probes_of_a_file(frames: Sequence[Frame], species: Species) -> Probes:
    """The probes that a labelled file answers.

    Before there was a triclinic probe, other elements stood in for H, C, N and O in another way.
    Such a file's structures are taken as they were written.
    """
    probes = all_probes(species)
    names = [str(frame.properties.get("probe")) for frame in frames]
    is_organic = {HYDROGEN, CARBON} <= set(species.numbers) <= set(ORGANIC)
    if is_organic or "triclinic" in names:
        return probes
    for name, frame in zip(names, frames, strict=True):
        if name in probes and frame.box is not None:
            cell, _ = frame.box
            probes[name] = Atoms(frame.graph.z, frame.graph.pos, cell=cell, pbc=probes[name].pbc)
    return probes


def write_probes(path: Path, elements: Sequence[str] | str | None) -> int:
    """Write all the fixed probes as extended XYZ, and return how many they are.

    Args:
        path: The file. The user may have spent days on labelling one of that name, so a file with
            anything else in it is never replaced.
        elements: Symbols, in a list or as "Cu,O". None gives H, C, N and O.
    """
    check_destination(path, [], [])
    species = Species.of(elements)
    symbols = ",".join(species.symbols)
    frames = [_frame(name, atoms, elements=symbols) for name, atoms in all_probes(species).items()]
    if path.exists():
        old_text = "".join(SourceFile(path).lines())
        new_text = "".join(as_text(frame) for frame in frames)
        if old_text and old_text != new_text:
            raise InputError(f"{path} exists, and is never overwritten. Choose another name.")
    write_frames(path, frames)
    return len(frames)


def write_labelled(path: Path, names: Sequence[str], potential: Potential) -> None:
    """Write these probes as extended XYZ, with whatever labels the potential gave them."""
    frames = []
    for name in names:
        frame = _frame(name, potential.probes[name])
        label = potential.label(name)
        if label is not None:
            frame = _with_label(frame, label)
        frames.append(frame)
    write_frames(path, frames)


def _frame(name: str, atoms: Atoms, **further: str) -> Frame:
    properties = {"probe": name, "format_version": FORMAT_VERSION, **further}
    return replace(from_atoms(atoms), properties=properties)


def _with_label(frame: Frame, label: Label) -> Frame:
    properties = {**frame.properties, "energy": label.energy}
    if label.stress is not None:
        properties["stress"] = voigt_6_to_full_3x3_stress(label.stress)
    arrays = {}
    if label.forces is not None:
        arrays["forces"] = label.forces
    return replace(frame, properties=properties, arrays=arrays)
