"""All the structures that the sections ask about, and those structures as files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ase import Atoms

from app.audit.potential import consistency, dimers, noise, pairs, reach, symmetry
from app.audit.potential.species import Species
from app.errors import InputError
from app.files.frame import Frame
from app.files.in_memory import from_atoms
from app.files.source import Source
from app.files.writing import as_text, check_destination, write_frames
from app.stored import FORMAT_VERSION
from app.subjects.potential import Potential, Probes


def all_probes(species: Species) -> dict[str, Atoms]:
    askers = noise, symmetry, consistency, dimers, reach, pairs
    return {name: one for asker in askers for name, one in asker.probes(species).items()}


def write_probes(path: Path, elements: Sequence[str] | str | None) -> int:
    """The user may have spent days on labelling a file of that name, so it is never replaced."""
    check_destination(path, [])
    species = Species.of(elements)
    probes = all_probes(species)
    frames = _as_frames(probes, probes, elements=",".join(species.symbols))
    if path.exists() and "".join(Source(path).lines()) not in ("", "".join(map(as_text, frames))):
        raise InputError(f"{path} exists, and is never overwritten. Choose another name.")
    write_frames(path, frames)
    return len(probes)


def write_labelled(path: Path, names: Sequence[str], potential: Potential) -> None:
    frames = _as_frames(names, potential.probes)
    for number, (frame, label) in enumerate(zip(frames, map(potential.label, names), strict=True)):
        if label is not None:
            forces = {} if label.forces is None else {"forces": label.forces}
            properties = {**frame.properties, "energy": label.energy}
            frames[number] = replace(frame, properties=properties, arrays=forces)
    write_frames(path, frames)


def _as_frames(names: Iterable[str], probes: Probes, **facts: str) -> list[Frame]:
    shared = {"format_version": FORMAT_VERSION, **facts}
    return [
        replace(from_atoms(probes[name]), properties={"probe": name, **shared}) for name in names
    ]
