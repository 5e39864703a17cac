"""A potential's audit, from what the user names to the card and the structures behind it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from app.config.calculator import CalculatorConfig
from app.errors import InputError
from app.experiments.potential.card import PotentialCard, all_probes, declared, potential_card
from app.experiments.potential.species import Species
from app.files.frame import Frame
from app.files.in_memory import from_atoms
from app.files.reading import is_path, read_frames
from app.files.source import Source
from app.files.writing import as_text, check_destination, write_frames
from app.storage import FORMAT_VERSION, require_known_format, writable_folder
from app.subjects.calculators import from_calculator, from_config
from app.subjects.potential import Label, Potential, Probes
from app.subjects.results import from_results

Elements = Sequence[str | int] | str | None


@dataclass(frozen=True)
class Results:
    """A file of labelled probes."""

    path: str
    energy_key: str | None = None
    forces_key: str | None = None


def is_results_file(thing: Any) -> bool:
    return is_path(thing) and (
        Path(thing).is_file() or "xyz" in "".join(Path(thing).suffixes[-2:]).lower()
    )


def audit_potential(
    subject: Any,
    reference: Any = None,
    elements: Elements = None,
    layers: int | None = None,
    cutoff: float | None = None,
    announce: Callable[[str], None] = lambda stage: None,
) -> tuple[PotentialCard, Potential]:
    """`subject` and `reference` are each a calculator, a `CalculatorConfig` or `Results`."""
    bound, frames = declared(layers, cutoff), _frames(subject)
    species = _species(frames, elements)
    probes = all_probes(species)
    real = None if reference is None else _potential(reference, _frames(reference), probes)
    potential = _potential(subject, frames, probes)
    return potential_card(potential, species, bound, real, announce), potential


def write_probes(path: Path, elements: Elements) -> int:
    check_destination(path, [])
    species = Species.of(elements)
    probes = all_probes(species)
    frames = _as_frames(probes, probes, {"elements": ",".join(species.symbols)})
    if path.exists() and path.stat().st_size and not _holds_just(path, frames):
        raise InputError(f"{path} exists, and is never overwritten. Choose another name.")
    write_frames(path, frames)
    return len(probes)


def _holds_just(path: Path, frames: list[Frame]) -> bool:
    return "".join(Source(path).lines()) == "".join(map(as_text, frames))


def write_findings(folder: Path, card: PotentialCard, potential: Potential) -> None:
    """The structures behind each finding, with any labels, in a file named by its key."""
    for finding in card.findings:
        frames = _as_frames(finding.probes, potential.probes, {})
        labelled = map(_with_label, frames, map(potential.label, finding.probes))
        write_frames(writable_folder(folder / "findings") / f"{finding.key}.extxyz", labelled)


def _with_label(frame: Frame, label: Label | None) -> Frame:
    if label is None:
        return frame
    forces = {} if label.forces is None else {"forces": label.forces}
    return replace(frame, properties={**frame.properties, "energy": label.energy}, arrays=forces)


def _as_frames(names: Iterable[str], probes: Probes, facts: dict[str, str]) -> list[Frame]:
    shared = {"format_version": FORMAT_VERSION, **facts}
    return [
        replace(from_atoms(probes[name]), properties={"probe": name, **shared}) for name in names
    ]


def _frames(subject: Any) -> list[Frame]:
    if not isinstance(subject, Results):
        return []
    frames = list(read_frames(subject.path))
    require_known_format(dict(frames[0].properties), subject.path)
    return frames


def _species(frames: list[Frame], elements: Elements) -> Species:
    if not frames:
        return Species.of(elements)
    stated = frames[0].properties.get("elements")
    own = Species.of(
        str(stated) if stated else list({z for one in frames for z in one.graph.z.tolist()})
    )
    if elements is not None and Species.of(elements) != own:
        raise InputError(f"elements would have no effect: the file's are {', '.join(own.symbols)}.")
    return own


def _potential(subject: Any, frames: list[Frame], probes: Probes) -> Potential:
    if isinstance(subject, Results):
        return from_results(subject.path, frames, probes, subject.energy_key, subject.forces_key)
    if isinstance(subject, CalculatorConfig):
        return from_config(subject, probes)
    return from_calculator(subject, probes)
