"""A potential's own noise, from steps so small that a true energy is a parabola along them.

No symmetry enters, so that a broken one cannot pass for noise.
"""

from dataclasses import dataclass

import numpy as np
from ase import Atoms
from ase.collections import g2

from app.errors import InputError
from app.experiments.potential.species import DECIMALS, Species, moved
from app.geometry.graph import Array, Graph, lengths
from app.subjects.potential import Potential

MOLECULES = ("C3H6_Cs", "CH3CH2OH", "CH3CONH2")  # so that one unsupported element leaves others
STEPS = np.arange(7)
STEP = 3e-4  # Å
MARGIN = 10  # by which a difference must exceed the noise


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


def measure(potential: Potential) -> Noise:
    lines = [
        potential.all_of([f"noise_{n}_{step}" for step in STEPS]) for n in range(len(MOLECULES))
    ]
    complete = [line for line in lines if line]
    if not complete:
        name, reason = next(iter(potential.failures.items()))
        raise InputError(
            f"{potential.name} gives no energy for small molecules, so its noise cannot be "
            f"measured ({name}: {reason}). elements= chooses the species."
        )
    energies = np.array([[label.energy for label in line] for line in complete])
    if not np.ptp(energies):
        raise InputError(f"{potential.name} gives one energy for all structures.")
    forces = [[label.forces for label in line if label.forces is not None] for line in complete]
    # The least of several molecules would be luck, and the largest may lie on a jump.
    scatter = [_scatter(np.array(line)) for line in forces if len(line) == len(STEPS)]
    is_float32 = (energies == energies.astype(np.float32)).all()
    precision = float(np.finfo(np.float32 if is_float32 else np.float64).eps)
    digits = next((n for n in range(1, 11) if (energies == energies.round(n)).all()), np.inf)
    size, last_digit = float(np.abs(energies).max()), 10.0**-digits
    return Noise(
        max(float(np.median([_scatter(line) for line in energies])), size * precision, last_digit),
        float(np.median(scatter)) if scatter else None,
        size,
        precision,
        last_digit,
    )


def _scatter(values: Array) -> float:
    """The largest miss of a cubic through `values`, along their first axis."""
    rows, powers = (values - values[0]).reshape(len(STEPS), -1), np.vander(STEPS, 4)
    return float(np.abs(rows - powers @ np.linalg.lstsq(powers, rows)[0]).max())
