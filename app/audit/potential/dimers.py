"""The energy of two atoms over their distance, for every two elements, and the cutoff it shows."""

from dataclasses import dataclass

import numpy as np
from ase import Atoms

from app.audit.card import Card
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.lines import ProbeLine
from app.audit.potential.noise import LEAST_FORCE, MARGIN
from app.audit.potential.section import PotentialSection
from app.audit.potential.species import Species
from app.audit.potential.structures import boxed
from app.geometry.graph import Array
from app.report.blocks import Finding
from app.subjects.potential import Probes

SPACING = 0.1  # Å
OFFSET = 1e-3  # Å beyond each round distance, so that an atom at a round cutoff is outside it
EVEN_DISTANCES = np.arange(2, 81) * SPACING + OFFSET
DISTANCES = np.append(EVEN_DISTANCES, np.add([8.5, 9, 10, 12, 20], OFFSET)).round(3)
LEAST_ENERGY = 1e-9  # eV; what the least force does over one spacing
LEAST_ANSWERED = 0.25  # of the distances; a curve with more gaps shows no cutoff

Energies = dict[str, list[float | None]]


@dataclass(frozen=True)
class DimerCurve:
    """One dimer at all `DISTANCES`, with NaN where a probe has no label.

    Attributes:
        names: Those of the probes.
        energies: `[distances]`, in eV.
        repulsion: `[distances]`, the force that drives the atoms apart, in eV/Å.
    """

    names: list[str]
    energies: Array
    repulsion: Array

    @property
    def interaction(self) -> Array:
        """The energies above that at the farthest distance that has one."""
        known = self.energies[np.isfinite(self.energies)]
        if len(known) == 0:
            return self.energies
        return self.energies - known[-1]


def dimer_line(pair: str, numbers: tuple[int, int]) -> ProbeLine:
    """Two atoms along z, over their distance. The arguments are an entry of `Species.pairs`."""

    def dimer(distance: float) -> Atoms:
        return boxed(numbers, [(0, 0, 0), (0, 0, distance)])

    return ProbeLine(f"dimer_{pair}", dimer, EVEN_DISTANCES, digits=1, offset=OFFSET)


def formula(pair: str) -> str:
    """
    >>> formula("O"), formula("Cu-O")
    ('O2', 'Cu-O')
    """
    if "-" in pair:
        return pair
    return f"{pair}2"


def probes(species: Species) -> Probes:
    structures = {}
    for pair, numbers in species.pairs.items():
        line = dimer_line(pair, numbers)
        for distance in DISTANCES:
            structures[line.probe_name(distance)] = line.build(distance)
    return structures


def dimer_curves(setup: AuditSetup) -> dict[str, DimerCurve]:
    """By the pair of elements."""
    curves = {}
    for pair, numbers in setup.species.pairs.items():
        line = dimer_line(pair, numbers)
        names = [line.probe_name(distance) for distance in DISTANCES]
        repulsion = np.full(len(names), np.nan)
        for index, name in enumerate(names):
            forces = setup.potential.forces(name)
            if forces is not None:
                repulsion[index] = (forces[1, 2] - forces[0, 2]) / 2
        curves[pair] = DimerCurve(names, setup.potential.energies(names), repulsion)
    return curves


def dimer_cutoff(setup: AuditSetup, curve: DimerCurve) -> float | None:
    """The distance in Å from which the two atoms feel nothing, to one decimal.

    It is infinite if the probes end before that, and None if the curve does not show it.
    """
    answered = np.flatnonzero(np.isfinite(curve.energies))
    if len(answered) < LEAST_ANSWERED * len(DISTANCES):
        return None
    farthest = answered[-1]
    energy_noise = setup.noise.at(curve.energies[[farthest]])
    force_noise = np.nan_to_num(abs(curve.repulsion[-1]))
    is_felt = np.abs(curve.interaction) > max(MARGIN * energy_noise, LEAST_ENERGY)
    is_felt |= np.abs(curve.repulsion) > LEAST_FORCE + MARGIN * force_noise
    if not is_felt.any():
        return None

    last_felt = np.flatnonzero(is_felt)[-1]
    beyond = answered[answered > last_felt]
    if len(beyond) > 1:  # the farthest alone does not count, as it defines the zero
        return round(float(DISTANCES[beyond[0]]), 1)
    if farthest + 1 < len(DISTANCES):  # it fails once the atoms are out of range
        return round(float(DISTANCES[farthest + 1]), 1)
    return np.inf


def measure(setup: AuditSetup, earlier: Card) -> tuple[Energies, list[Finding]]:
    """The curves for the card's plots, in eV above the separate atoms."""
    table: Energies = {"distances": DISTANCES.tolist()}
    for pair, curve in dimer_curves(setup).items():
        table[pair] = [_finite_or_none(energy) for energy in curve.interaction.tolist()]
    return table, []


SECTION = PotentialSection("dimers", Energies, measure, probes=probes)


def _finite_or_none(energy: float) -> float | None:
    if np.isfinite(energy):
        return energy
    return None
