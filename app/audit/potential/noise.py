"""A potential's numerical noise, from steps so small that a true energy is a cubic along them.

No symmetry enters, so that a broken one cannot pass for noise.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from ase import Atoms

from app.audit.potential.species import Species
from app.audit.potential.specimens import (
    FIRST_MOLECULE,
    MOLECULES,
    distorted_molecules,
    random_direction,
    triclinic,
)
from app.audit.potential.structures import DECIMALS, moved
from app.errors import InputError
from app.geometry.graph import Array
from app.subjects.potential import Label, Potential, Probes

MARGIN = 10  # a difference counts from this many times the noise, in every section
LEAST_FORCE = 1e-8  # eV/Å; the last digit of a force in a file

STEP = 3e-4  # Å
POINTS = 7  # on a line
FEWEST_POINTS = 6  # with an answer; a cubic takes four, and the rest show the scatter
ATTEMPTS = 4  # how often a point is asked at most
TYPICAL_FORCE = 100  # eV/Å; no less than the norm of all forces on the distorted molecules

LabelsByStep = dict[int, Label]


@dataclass(frozen=True)
class NumericalNoise:
    """How far a potential's answers scatter.

    Attributes:
        energy: The scatter of the energies, in eV.
        forces: The scatter of the forces, in eV/Å. None without forces.
        size: The largest of the energies on which it was measured, in eV.
        precision: The relative precision of the number format, float32 or float64.
        last_digit: In eV, where the energies were printed with few decimals, and else 0.
    """

    energy: float
    forces: float | None
    size: float
    precision: float
    last_digit: float

    def at(self, energies: Array) -> float:
        """The noise in eV, in proportion to these energies and never below their rounding."""
        largest = float(np.nanmax(np.abs(energies)))
        relative = max(self.energy / self.size, self.precision)
        return max(largest * relative, self.last_digit)

    def unrounded(self, energies: Array) -> float:
        """Like `at`, for structures whose coordinates were not rounded as the probes' are."""
        is_from_positions = self.energy < self.position * TYPICAL_FORCE
        if not is_from_positions:
            return self.at(energies)
        rounding = 10 * self.precision * float(np.abs(energies).max())
        return max(rounding, self.last_digit)

    @property
    def position(self) -> float:
        """The typical rounding of a coordinate in Å, in a file or in the number format."""
        return max(0.3 * 10.0**-DECIMALS, 2 * self.precision)


def probes(species: Species) -> Probes:
    """A short line of points through each distorted molecule."""
    structures = {}
    for number, molecule in enumerate(distorted_molecules(species).values()):
        for step in range(POINTS):
            structures[f"noise_{number}_{step}"] = _stepped(molecule, step)
    return structures


def measure_noise(potential: Potential, species: Species) -> NumericalNoise:
    """Measure the noise, before any section runs.

    Raises:
        InputError: If the potential answers for no molecule and no crystal.
    """
    lines = _answered_lines(potential, species)
    energy_scatters = []
    force_scatters = []
    every_energy: list[float] = []
    for line in lines:
        energies = {step: label.energy for step, label in line.items()}
        every_energy.extend(energies.values())
        energy_scatters.append(_scatter(energies))
        forces = {step: label.forces for step, label in line.items() if label.forces is not None}
        if len(forces) >= FEWEST_POINTS:
            force_scatters.append(_scatter(forces))

    size = float(np.abs(every_energy).max()) or 1.0
    precision = _precision(np.array(every_energy))
    last_digit = _last_digit(np.array(every_energy))
    # The median, as the least of several would be luck, and the largest may lie on a jump.
    energy_noise = max(float(np.median(energy_scatters)), size * precision, last_digit)
    force_noise = None
    if force_scatters:
        force_noise = float(np.median(force_scatters))
    return NumericalNoise(energy_noise, force_noise, size, precision, last_digit)


def _stepped(atoms: Atoms, step: int) -> Atoms:
    return moved(atoms, atoms.positions + step * STEP * random_direction(atoms))


def _answered_lines(potential: Potential, species: Species) -> list[LabelsByStep]:
    lines = _lines_of_molecules(potential)
    if not lines:
        lines = _lines_of_single_elements(potential)
    if not lines:
        lines = _lines_through(potential, {"noise_crystal": triclinic(species)})
    if not lines:
        name, reason = next(iter(potential.failures.items()))
        raise InputError(
            f"{potential.name} gives no energy for small molecules or for a crystal, so its "
            f"noise cannot be measured ({name}: {reason}). elements= chooses the species."
        )
    return lines


def _lines_of_molecules(potential: Potential) -> list[LabelsByStep]:
    """Nothing can be judged without the noise, so a point that fails is asked again."""
    for _ in range(ATTEMPTS):
        lines = []
        for number in range(len(MOLECULES)):
            line = {}
            for step in range(POINTS):
                label = potential.label_or_retry(f"noise_{number}_{step}")
                if label is not None:
                    line[step] = label
            if len(line) >= FEWEST_POINTS:
                lines.append(line)
        if lines:
            return lines
    return []


def _lines_of_single_elements(potential: Potential) -> list[LabelsByStep]:
    """An unsupported element that takes the place of hydrogen is in every molecule."""
    molecule = potential.probes[FIRST_MOLECULE]
    fragments = {}
    for z in np.unique(molecule.numbers).tolist():
        fragments[f"noise_z{z}"] = molecule[molecule.numbers == z]
    return _lines_through(potential, fragments)


def _lines_through(potential: Potential, structures: Probes) -> list[LabelsByStep]:
    lines = []
    for name, atoms in structures.items():
        line = {}
        for step in range(POINTS):
            label = potential.ask(f"{name}_{step}", _stepped(atoms, step))
            if label is not None:
                line[step] = label
        if len(line) >= FEWEST_POINTS:
            lines.append(line)
    return lines


def _scatter(values_by_step: Mapping[int, Any]) -> float:
    """The largest residual of a cubic through the energies, or through each force component."""
    values = np.array(list(values_by_step.values()))
    changes = (values - values[0]).reshape(len(values), -1)
    powers = np.vander(list(values_by_step), 4)
    coefficients = np.linalg.lstsq(powers, changes)[0]
    return float(np.abs(changes - powers @ coefficients).max())


def _precision(energies: Array) -> float:
    if (energies == energies.astype(np.float32)).all():
        return float(np.finfo(np.float32).eps)
    return float(np.finfo(np.float64).eps)


def _last_digit(energies: Array) -> float:
    for decimals in range(1, 11):
        if (energies == energies.round(decimals)).all():
            return 10.0**-decimals
    return 0.0
