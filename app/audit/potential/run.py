"""A potential's audit: its sections, in the order in which they run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from app.audit.card import Card, Fact, Section
from app.audit.potential import (
    cells,
    consistency,
    dimers,
    drift,
    failures,
    memory,
    minima,
    neighbour_cap,
    noise,
    pairs,
    reach,
    repulsion,
    small_cases,
    smoothness,
    stiffness,
    stress,
    symmetry,
)
from app.audit.potential.bench import NOISE, Bench, ProbeFinding
from app.audit.potential.causes import root_causes
from app.audit.potential.figure import potential_plots
from app.audit.potential.probes import all_probes, as_written, write_labelled
from app.audit.potential.scripts import script
from app.audit.potential.species import Species
from app.audit.potential.specimens import own_structures
from app.errors import InputError, refuse_unused
from app.oracle.bound import Bound
from app.report import progress
from app.report.blocks import Figure, Finding, Kind
from app.report.wording import counted
from app.stored import plain_data, unstored, writable_folder, write_text
from app.subjects.potential import Probes
from app.subjects.resolve import Calculator, LabelledFile

CURVES = "The twist of straight chains, and the energy of two atoms."


def _versions(bench: Bench, earlier: Card) -> tuple[dict[str, str], list[Finding]]:
    return {**(bench.reference.versions if bench.reference else {}), **bench.potential.versions}, []


def _version_facts(versions: dict[str, str]) -> list[Fact]:
    return [("Versions", ", ".join(map(" ".join, versions.items())) or "-")]


def _summary(bench: Bench, earlier: Card) -> tuple[str, list[Finding]]:
    potential = bench.potential
    earlier.findings[:] = root_causes(bench, earlier)
    faults = counted(len(earlier.texts(Kind.VIOLATION) + earlier.texts(Kind.WARNING)), "fault")
    blind = counted(len(earlier.texts(Kind.BLIND_SPOT)), "blind spot")
    text = f"{potential.name} shows {faults} and {blind} on {len(potential.probes)} probes"
    if len(potential.labels) < len(potential.probes):
        text += f", of which it answered {len(potential.labels)}"
    return f"{text}.", []


SECTIONS: list[Section] = [
    Section("versions", dict[str, str], _versions, _version_facts),
    NOISE,
    memory.CHANCE,
    memory.HISTORY,
    symmetry.SECTION,
    consistency.EXTENSIVITY,
    consistency.FORCES,
    consistency.PERIODIC_FORCES,
    consistency.BALANCE,
    stress.SECTION,
    cells.SECTION,
    small_cases.SECTION,
    dimers.SECTION,
    smoothness.SECTION,
    smoothness.TRIPLETS,
    smoothness.CROSSING,
    smoothness.STRAIN,
    smoothness.FORCE_JUMPS,
    repulsion.SECTION,
    minima.SECTION,
    stiffness.FORCE_CONSTANTS,
    reach.SECTION,
    neighbour_cap.SECTION,
    pairs.SECTION,
    pairs.TENSOR_ORDER,
    stiffness.SOFTENING,
    drift.SECTION,
    failures.SECTION,
    Section("summary", str, _summary),
]


@dataclass(frozen=True)
class PotentialCard(Card):
    potential: Any = unstored()

    def curves(self) -> Figure:
        return Figure(CURVES, partial(potential_plots, [plain_data(self)]))

    def save(self, folder: str | Path) -> None:
        """The structures behind each finding go into a file named by its key, with a script."""
        super().save(folder)
        for finding in self.findings:
            if isinstance(finding, ProbeFinding) and finding.kind != Kind.NOTE:
                place = writable_folder(Path(folder).expanduser() / "findings")
                write_labelled(place / f"{finding.key}.extxyz", finding.probes, self.potential)
                write_text(place / f"{finding.key}.py", script(finding, self.potential))


def audit_potential(
    subject: Calculator | LabelledFile,
    reference: Calculator | LabelledFile | None = None,
    elements: Sequence[str | int] | str | None = None,
    layers: int | None = None,
    cutoff: float | None = None,
    structures: Any = None,
) -> Card:
    if (layers is None) != (cutoff is None):
        raise InputError("The oracle's verdict needs both layers and cutoff.")
    bound = None if layers is None else Bound("gwl", layers, cutoff=cutoff)
    own, remarks = ([], []) if structures is None else own_structures(structures, elements)
    probes: Probes = {}
    if isinstance(subject, LabelledFile):
        species = _of_a_file(subject, elements, structures)
        probes |= all_probes(species)
        probes |= as_written(subject.frames, species, probes)
        potential = subject.potential(probes)
    else:
        wanted = [z for atoms in own for z in atoms.numbers]
        wanted += () if elements is None else Species.of(elements).numbers
        potential = subject.potential(probes)
        # A model that was fitted here knows its elements.
        fitted = getattr(potential.calculator, "fitted_elements", None)
        species = replace(Species.of(wanted or fitted), own=own)
        probes |= all_probes(species)
    potential.notes = [*potential.notes, *remarks]
    real = reference.potential(probes) if reference else None
    bench = Bench(potential, species, noise.measure(potential, species), real, bound)
    progress.stage(f"Asking {potential.name}", len(probes))
    for name in list(probes):
        potential.label(name)
        progress.advance()
    about: dict[str, Any] = {"kind": "potential", "model": potential.name, "bound": bound}
    about |= {"elements": species.symbols, "reference": real.name if real else None}
    card = PotentialCard(SECTIONS, about, potential=potential.answers()).measured(bench)
    for number, finding in enumerate(card.findings):
        if isinstance(finding, ProbeFinding):
            card.findings[number] = finding.with_structures(probes, bound)
    return card


def _of_a_file(file: LabelledFile, elements: Any, structures: Any) -> Species:
    refuse_unused(
        [] if structures is None else ["structures"], "a file answers its own probes alone"
    )
    species = Species.in_frames(file.frames)
    if elements is not None and Species.of(elements) != species:
        raise InputError(
            f"elements would have no effect: the file's are {', '.join(species.symbols)}."
        )
    return species
