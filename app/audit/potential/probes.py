"""All the structures that the sections ask about, and those structures as files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ase import Atoms
from ase.stress import voigt_6_to_full_3x3_stress

from app.audit.potential import (
    cells,
    consistency,
    dimers,
    minima,
    noise,
    pairs,
    reach,
    small_cases,
    smoothness,
    stiffness,
    stress,
    symmetry,
)
from app.audit.potential.species import ORGANIC, Species
from app.errors import InputError
from app.files.formats.xyz_text import as_text
from app.files.frame import Frame
from app.files.in_memory import from_atoms
from app.files.source import SourceFile
from app.files.writing import check_destination, write_frames
from app.stored import FORMAT_VERSION
from app.subjects.potential import Potential, Probes


def all_probes(species: Species) -> dict[str, Atoms]:
    askers = (
        noise,
        symmetry,
        consistency,
        dimers,
        reach,
        pairs,
        small_cases,
        cells,
        stress,
        smoothness,
        stiffness,
        minima,
    )
    return {name: one for asker in askers for name, one in asker.probes(species).items()}


def as_written(frames: Sequence[Frame], species: Species, probes: Probes) -> dict[str, Atoms]:
    """The probes of a file from a release that gave other elements their parts in another way."""
    names = [str(frame.properties.get("probe")) for frame in frames]
    if (
        set(species.numbers) >= {1, 6} and set(species.numbers) <= set(ORGANIC)
    ) or "triclinic" in names:
        return {}
    return {
        name: Atoms(frame.graph.z, frame.graph.pos, cell=frame.box[0], pbc=probes[name].pbc)
        for name, frame in zip(names, frames, strict=True)
        if name in probes and frame.box is not None
    }


def write_probes(path: Path, elements: Sequence[str] | str | None) -> int:
    """The user may have spent days on labelling a file of that name, so it is never replaced."""
    check_destination(path, [], [])
    species = Species.of(elements)
    probes = all_probes(species)
    frames = _as_frames(probes, probes, elements=",".join(species.symbols))
    if path.exists() and "".join(SourceFile(path).lines()) not in (
        "",
        "".join(map(as_text, frames)),
    ):
        raise InputError(f"{path} exists, and is never overwritten. Choose another name.")
    write_frames(path, frames)
    return len(probes)


def write_labelled(path: Path, names: Sequence[str], potential: Potential) -> None:
    frames = _as_frames(names, potential.probes)
    for number, (frame, label) in enumerate(zip(frames, map(potential.label, names), strict=True)):
        if label is not None:
            forces = {} if label.forces is None else {"forces": label.forces}
            properties = {**frame.properties, "energy": label.energy}
            if label.stress is not None:
                properties["stress"] = voigt_6_to_full_3x3_stress(label.stress)
            frames[number] = replace(frame, properties=properties, arrays=forces)
    write_frames(path, frames)


def _as_frames(names: Iterable[str], probes: Probes, **facts: str) -> list[Frame]:
    shared = {"format_version": FORMAT_VERSION, **facts}
    return [
        replace(from_atoms(probes[name]), properties={"probe": name, **shared}) for name in names
    ]
