"""What the sections of a potential's card share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from app.audit.card import Card, Fact, Section
from app.audit.potential.captions import in_words, is_a_twist
from app.audit.potential.noise import MARGIN, Noise
from app.audit.potential.species import Species
from app.files.in_memory import from_atoms
from app.geometry.graph import Array, Pair
from app.geometry.neighbours import DEFAULT_CUTOFF
from app.oracle.bound import Bound
from app.report.blocks import Finding, Kind, Structure, Structures, judged, notes
from app.report.structures import difference, from_the_widest_side, motion
from app.subjects.potential import Potential, Probes

NOT_MEASURED = "not measured"
VISITED, EXTREME = "visited", "extreme"
WITHIN_REACH = 5.0  # eV an atom; simulations at any usual temperature stay far below it


@dataclass(frozen=True)
class Check:
    """Both are None where its probes have no labels."""

    ok: bool | None
    error: float | None

    def fact(self, name: str, unit: str = " eV") -> Fact:
        state = {True: "ok", False: "FAILS", None: NOT_MEASURED}[self.ok]
        return name, judged(f"{state}, {self.error:.0e}{unit}" if self.error else state, self.ok)


@dataclass(frozen=True)
class ProbeFinding(Finding):
    structures: Any = field(default=(), repr=False, compare=False, kw_only=True)
    probes: Sequence[str] = ()  # all that lie behind it
    worst: Sequence[str] = ()  # those to look at, where that is not plain
    shows: str = "energy"  # or "forces" or "stress": what its script prints
    region: str | None = None  # VISITED or EXTREME, for a fault at one geometry

    def smallest_case(self) -> list[str]:
        ends = self.probes[:2] if len(self.probes) > 5 else (self.probes[0], self.probes[-1])
        return list(dict.fromkeys(self.worst or ends))

    def with_structures(self, probes: Probes, bound: Bound | None) -> Self:
        if not self.probes or not set(self.probes) <= probes.keys():
            return self
        names = self.smallest_case()
        labels = [in_words(name, probes[name]) for name in names]
        graphs = [from_atoms(probes[name]).graph for name in names]
        structures = list(map(Structure, labels, graphs))
        shown = Structures("The probes behind it.", partial(from_the_widest_side, structures))
        if len(names) == 2 and all(map(is_a_twist, names)):
            shown = motion("", labels, graphs)
        elif self.kind == Kind.BLIND_SPOT or self.key == "bound":
            first, second = graphs
            pair = Pair((first, second), tolerance=1e-4, rounded=True)
            shown = difference("", pair, bound or Bound("gwl", 2, cutoff=DEFAULT_CUTOFF), labels)
        return replace(self, structures=[shown])


@dataclass(frozen=True)
class Bench:
    """All that a section reads."""

    potential: Potential
    species: Species
    noise: Noise
    reference: Potential | None = None
    bound: Bound | None = None

    def noise_of(self, names: Sequence[str]) -> float:
        """In the energies of these probes. Large forces magnify the rounding of the positions."""
        energies, pull = self.potential.energies(names), self.pull(names)
        return max(self.noise.at(energies), self.noise.energy, pull * self.noise.position)

    def pull(self, names: Sequence[str]) -> float:
        """The largest norm of the forces on these probes, or 1 eV/Å where there are none."""
        forces = [getattr(self.potential.label(name), "forces", None) for name in names]
        return max((float(np.linalg.norm(one)) for one in forces if one is not None), default=1.0)

    def are_equal(self, first: str, second: str, allowance: float = 0.0) -> bool | None:
        """In their energies."""
        one, other = self.potential.energies([first, second])
        if np.isnan(one - other):
            return None
        return bool(abs(one - other) <= max(MARGIN * self.noise_of([first, second]), allowance))

    def force_noise(self, forces: Array) -> float:
        size = float(np.abs(forces).max())
        return (
            max(self.noise.forces or 0, 1e-8) * max(1, size / 5) + 10 * self.noise.precision * size
        )

    def reference_says(self, difference: float | None) -> str:
        if self.reference is None or difference is None:
            return ""
        return f"; {self.reference.name} puts them {abs(difference):.2g} eV apart"

    def reference_gap(self, first: str, second: str) -> float | None:
        labels = self.reference.all_of([first, second]) if self.reference else None
        return labels[1].energy - labels[0].energy if labels else None


def region(height: float) -> tuple[str, str]:
    """Of a fault that lies behind this many eV an atom, with a sentence that says so."""
    if height < WITHIN_REACH:
        return VISITED, "Simulations can get there."
    return EXTREME, "Only collisions, or atoms placed that close, get there."


def _noise(bench: Bench, earlier: Card) -> tuple[dict[str, float | None], list[Finding]]:
    lacking = "There are no forces, so the checks that need them are left out."
    value = {"energy": bench.noise.energy, "forces": bench.noise.forces}
    return value, notes([lacking] if bench.noise.forces is None else [])


def _noise_facts(noise: dict[str, float | None]) -> list[Fact]:
    return [("Noise", f"{noise['energy']:.0e} eV")]


NOISE = Section("noise", dict[str, float | None], _noise, _noise_facts)
