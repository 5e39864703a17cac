"""A potential's own noise, from steps so small that a true energy is a parabola along them.

No symmetry enters, so that a broken one cannot pass for noise.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from ase import Atoms
from ase.collections import g2

from app.audit.potential.species import DECIMALS, Species, moved
from app.audit.potential.specimens import triclinic
from app.errors import InputError
from app.geometry.graph import Array, Graph, lengths
from app.subjects.potential import Label, Potential

MOLECULES = ("C3H6_Cs", "CH3CH2OH", "CH3CONH2")  # so that one unsupported element leaves others
STEPS = range(7)
FEWEST, ATTEMPTS = 6, 4  # steps that must have an answer, and how often each is asked at most
STEP = 3e-4  # Å
MARGIN = 10  # by which a difference must exceed the noise
TYPICAL_FORCE = 100  # eV/Å; no less than the norm of all forces on the distorted molecules


@dataclass(frozen=True)
class Noise:
    energy: float  # eV
    forces: float | None  # eV/Å
    size: float  # eV, of the energies that it was measured on
    precision: float  # relative, of the number format
    last_digit: float  # eV, where the energies were printed short

    def at(self, energies: Array) -> float:
        """In proportion to these energies, and never below their rounding."""
        size = float(np.nanmax(np.abs(energies)))
        return max(size * max(self.energy / self.size, self.precision), self.last_digit)

    def unrounded(self, energies: Array) -> float:
        """For structures whose coordinates were not rounded, as those of the probes are."""
        rounding = 10 * self.precision * float(np.abs(energies).max())
        is_from_positions = self.energy < self.position * TYPICAL_FORCE
        return max(rounding, self.last_digit) if is_from_positions else self.at(energies)

    @property
    def position(self) -> float:
        """The typical rounding of a coordinate, in Å: in a file, or in the number format."""
        return max(0.3 * 10.0**-DECIMALS, 2 * self.precision)


def molecules(species: Species) -> list[Atoms]:
    """Small, and distorted until they have no symmetry and sizeable forces."""
    rng, built = np.random.default_rng(0), [g2[name] for name in MOLECULES]
    shaken = (
        Graph(one.numbers, one.positions + rng.normal(0, 0.06, (len(one), 3))) for one in built
    )
    return [species.atoms(graph) for graph in shaken]


def direction(atoms: Atoms) -> Array:
    """A fixed random move, in which the fastest atom goes 1 Å."""
    move = np.random.default_rng(1).normal(size=(len(atoms), 3))
    return move / lengths(move).max()


def base(number: int) -> str:
    return f"noise_{number}_0"


def probes(species: Species) -> dict[str, Atoms]:
    return {
        f"noise_{number}_{step}": moved(atoms, atoms.positions + step * STEP * direction(atoms))
        for number, atoms in enumerate(molecules(species))
        for step in STEPS
    }


def measure(potential: Potential, species: Species) -> Noise:
    lines = _lines(potential) or _lines_of_one_element(potential)
    lines = lines or _lines_through(potential, {"noise_crystal": triclinic(species)})
    if not lines:
        name, reason = next(iter(potential.failures.items()))
        raise InputError(
            f"{potential.name} gives no energy for small molecules or for a crystal, so its "
            f"noise cannot be measured ({name}: {reason}). elements= chooses the species."
        )
    by_line = [{step: label.energy for step, label in line.items()} for line in lines]
    energies = np.concatenate([list(line.values()) for line in by_line])
    forces = [
        {s: one.forces for s, one in line.items() if one.forces is not None} for line in lines
    ]
    # The least of several molecules would be luck, and the largest may lie on a jump.
    scatter = [_scatter(line) for line in forces if len(line) >= FEWEST]
    is_float32 = (energies == energies.astype(np.float32)).all()
    precision = float(np.finfo(np.float32 if is_float32 else np.float64).eps)
    digits = next((n for n in range(1, 11) if (energies == energies.round(n)).all()), np.inf)
    size, last_digit = float(np.abs(energies).max()) or 1.0, 10.0**-digits
    return Noise(
        max(float(np.median([_scatter(line) for line in by_line])), size * precision, last_digit),
        float(np.median(scatter)) if scatter else None,
        size,
        precision,
        last_digit,
    )


def _lines(potential: Potential) -> list[dict[int, Label]]:
    """Each molecule's labels by step. Nothing can be judged without them, so we insist."""
    names = [{step: f"noise_{n}_{step}" for step in STEPS} for n in range(len(MOLECULES))]
    for _ in range(ATTEMPTS):
        for name in (name for line in names for name in line.values()):
            if name not in potential.labels:
                potential.ask_again(name)
        known = potential.labels
        lines = [
            {step: known[name] for step, name in one.items() if name in known} for one in names
        ]
        if usable := [line for line in lines if len(line) >= FEWEST]:
            return usable
    return []


def _lines_of_one_element(potential: Potential) -> list[dict[int, Label]]:
    """An unsupported element that takes the place of hydrogen is in every molecule."""
    whole = potential.probes[base(0)]
    parts = {f"noise_z{z}": whole[whole.numbers == z] for z in np.unique(whole.numbers).tolist()}
    return _lines_through(potential, parts)


def _lines_through(potential: Potential, structures: dict[str, Atoms]) -> list[dict[int, Label]]:
    lines = []
    for name, atoms in structures.items():
        steps = (moved(atoms, atoms.positions + step * STEP * direction(atoms)) for step in STEPS)
        labels = [potential.ask(f"{name}_{step}", one) for step, one in enumerate(steps)]
        lines.append({step: label for step, label in enumerate(labels) if label is not None})
    return [line for line in lines if len(line) >= FEWEST]


def _scatter(by_step: Mapping[int, Any]) -> float:
    """The largest miss of a cubic through the values."""
    values, powers = np.array(list(by_step.values())), np.vander(list(by_step), 4)
    rows = (values - values[0]).reshape(len(values), -1)
    return float(np.abs(rows - powers @ np.linalg.lstsq(powers, rows)[0]).max())
