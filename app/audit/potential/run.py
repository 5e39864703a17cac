"""A potential's audit, from the subject to its card."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ase import Atoms

from app.audit.card import Card
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.figure import potential_plots
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.noise import measure_noise
from app.audit.potential.probes import (
    all_probes,
    probes_of_a_file,
    species_of_a_file,
    write_labelled,
)
from app.audit.potential.scripts import script
from app.audit.potential.sections import SECTIONS
from app.audit.potential.species import Species
from app.audit.potential.user_structures import read_user_structures
from app.errors import InputError, refuse_unused
from app.oracle.bound import Bound
from app.report import progress
from app.report.blocks import Figure, Kind
from app.stored import plain_data, unstored, writable_folder, write_text
from app.subjects.potential import Potential
from app.subjects.resolve import Calculator, LabelledFile

CURVES = "The twist of straight chains, and the energy of two atoms."

Elements = Sequence[str | int] | str | None


@dataclass(frozen=True)
class PotentialCard(Card):
    """A card that keeps the potential's answers, to write out the probes behind its findings."""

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
    elements: Elements = None,
    layers: int | None = None,
    cutoff: float | None = None,
    structures: Any = None,
) -> Card:
    """Ask a potential about the probes, and run every section on its answers.

    Args:
        subject: The potential under test.
        reference: A potential to compare with, for the cost of a blind spot and for the stiffness.
        elements: Those of the probes. By default they are those of the file, of `structures` or
            of a fit, and else H, C, N and O.
        layers: The potential's number of layers, for the oracle's verdict on each pair.
        cutoff: Its cutoff in Å, which must be given with `layers`.
        structures: The user's own molecules and crystals, as files or in memory.
    """
    if (layers is None) != (cutoff is None):
        raise InputError("The oracle's verdict needs both layers and cutoff.")
    bound = None
    if layers is not None:
        bound = Bound("gwl", layers, cutoff=cutoff)

    if isinstance(subject, LabelledFile):
        potential, species = _open_file(subject, elements, structures)
    else:
        potential, species = _open_calculator(subject, elements, structures)
    reference_potential = None
    reference_name = None
    if reference is not None:
        reference_potential = reference.potential(potential.probes)
        reference_name = reference_potential.name

    noise = measure_noise(potential, species)
    progress.stage(f"Asking {potential.name}", len(potential.probes))
    for name in list(potential.probes):
        potential.label(name)
        progress.advance()

    heading = {
        "kind": "potential",
        "model": potential.name,
        "bound": bound,
        "elements": species.symbols,
        "reference": reference_name,
    }
    setup = AuditSetup(potential, species, noise, reference_potential, bound)
    card = PotentialCard(SECTIONS, heading, potential=potential.answers()).measured(setup)
    for index, finding in enumerate(card.findings):
        if isinstance(finding, ProbeFinding):
            card.findings[index] = finding.with_structures(potential.probes, bound)
    return card


def _open_file(
    file: LabelledFile, elements: Elements, structures: Any
) -> tuple[Potential, Species]:
    if structures is not None:
        refuse_unused(["structures"], "a file answers its own probes alone")
    species = species_of_a_file(file.frames)
    if elements is not None and Species.of(elements).numbers != species.numbers:
        symbols = ", ".join(species.symbols)
        raise InputError(f"elements would have no effect: the file's are {symbols}.")
    return file.potential(probes_of_a_file(file.frames, species)), species


def _open_calculator(
    calculator: Calculator, elements: Elements, structures: Any
) -> tuple[Potential, Species]:
    user_structures: list[Atoms] = []
    remarks: list[str] = []
    if structures is not None:
        user_structures, remarks = read_user_structures(structures, elements)
    chosen: list[int] = []
    for atoms in user_structures:
        chosen.extend(atoms.numbers)
    if elements is not None:
        chosen.extend(Species.of(elements).numbers)

    # It is built before its probes, as a model that was fitted here knows its elements.
    potential = calculator.potential({})
    fitted = getattr(potential.calculator, "fitted_elements", None)
    species = replace(Species.of(chosen or fitted), user_structures=user_structures)
    potential.probes.update(all_probes(species))
    potential.notes = [*potential.notes, *remarks]
    return potential, species
