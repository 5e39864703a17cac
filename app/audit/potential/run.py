"""A potential's audit: its sections, in the order in which they run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from app.audit.card import Card, Fact, Section
from app.audit.potential import (
    consistency,
    dimers,
    failures,
    noise,
    pairs,
    reach,
    repulsion,
    smoothness,
    symmetry,
)
from app.audit.potential.bench import NOISE, Bench, ProbeFinding
from app.audit.potential.figure import potential_figure
from app.audit.potential.probes import all_probes, write_labelled
from app.audit.potential.species import Species
from app.errors import InputError
from app.oracle.bound import Bound
from app.report import progress
from app.report.blocks import Figure, Finding, Kind
from app.report.wording import counted
from app.stored import plain_data, unstored, writable_folder
from app.subjects.resolve import Calculator, LabelledFile

CURVES = "The twist of cumulenes, and the energy of two atoms."


def _versions(bench: Bench, earlier: Card) -> tuple[dict[str, str], list[Finding]]:
    return {**(bench.reference.versions if bench.reference else {}), **bench.potential.versions}, []


def _version_facts(versions: dict[str, str]) -> list[Fact]:
    return [("Versions", ", ".join(map(" ".join, versions.items())) or "-")]


def _summary(bench: Bench, earlier: Card) -> tuple[str, list[Finding]]:
    potential = bench.potential
    faults = counted(len(earlier.texts(Kind.VIOLATION) + earlier.texts(Kind.WARNING)), "fault")
    blind = counted(len(earlier.texts(Kind.BLIND_SPOT)), "blind spot")
    text = f"{potential.name} shows {faults} and {blind} on {len(potential.probes)} probes"
    if len(potential.labels) < len(potential.probes):
        text += f", of which it answered {len(potential.labels)}"
    return f"{text}.", []


SECTIONS: list[Section] = [
    Section("versions", dict[str, str], _versions, _version_facts),
    NOISE,
    symmetry.SECTION,
    consistency.EXTENSIVITY,
    consistency.FORCES,
    dimers.SECTION,
    smoothness.SECTION,
    repulsion.SECTION,
    reach.SECTION,
    pairs.SECTION,
    pairs.TENSOR_ORDER,
    failures.SECTION,
    Section("summary", str, _summary),
]


@dataclass(frozen=True)
class PotentialCard(Card):
    potential: Any = unstored()

    def curves(self) -> Figure:
        return Figure(CURVES, partial(potential_figure, [plain_data(self)]))

    def save(self, folder: str | Path) -> None:
        """The structures behind each finding go into a file that is named by its key."""
        super().save(folder)
        for finding in self.findings:
            if isinstance(finding, ProbeFinding):
                place = writable_folder(Path(folder).expanduser() / "findings")
                write_labelled(place / f"{finding.key}.extxyz", finding.probes, self.potential)


def audit_potential(
    subject: Calculator | LabelledFile,
    reference: Calculator | LabelledFile | None = None,
    elements: Sequence[str | int] | str | None = None,
    layers: int | None = None,
    cutoff: float | None = None,
) -> Card:
    if (layers is None) != (cutoff is None):
        raise InputError("The oracle's verdict needs both layers and cutoff.")
    bound = None if layers is None else Bound("gwl", layers, cutoff=cutoff)
    species = Species.of(elements)
    if isinstance(subject, LabelledFile):
        species = Species.in_frames(subject.frames)
        if elements is not None and Species.of(elements) != species:
            own = ", ".join(species.symbols)
            raise InputError(f"elements would have no effect: the file's are {own}.")
    probes = all_probes(species)
    real = reference.potential(probes) if reference else None
    potential = subject.potential(probes)
    bench = Bench(potential, species, noise.measure(potential), real, bound)
    progress.stage(f"Asking {potential.name}", len(probes))
    for name in probes:
        potential.label(name)
        progress.advance()
    about: dict[str, Any] = {"kind": "potential", "model": potential.name, "bound": bound}
    about |= {"elements": species.symbols, "reference": real.name if real else None}
    card = PotentialCard(SECTIONS, about, potential=potential.answers()).measured(bench)
    for number, finding in enumerate(card.findings):
        if isinstance(finding, ProbeFinding):
            card.findings[number] = finding.with_structures(probes, bound)
    return card
