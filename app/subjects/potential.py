"""An interatomic potential as a subject: an energy and forces for each named probe."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from ase import Atoms
from ase.calculators.calculator import PropertyNotImplementedError

from app.errors import one_line
from app.geometry.graph import Array

Probes = Mapping[str, Atoms]  # by name


@dataclass(frozen=True)
class Label:
    energy: float  # eV
    forces: Array | None  # eV/Å, `[atoms, 3]`


@dataclass
class Potential:
    """Labels each probe once, when it is first asked for. A failure is recorded, and gives None."""

    name: str
    probes: Probes
    source: Callable[[str], Label]
    versions: Mapping[str, str] = field(default_factory=dict)  # of the packages behind it
    notes: Sequence[str] = ()
    labels: dict[str, Label] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def label(self, name: str) -> Label | None:
        if name not in self.labels and name not in self.failures:
            try:
                label = self.source(name)
                if not np.isfinite(np.append(label.energy, _or_zero(label.forces))).all():
                    raise ValueError("the energy or a force is not finite")
                self.labels[name] = label
            except Exception as error:
                self.failures[name] = _reason(error)
        return self.labels.get(name)

    def all_of(self, names: Sequence[str]) -> list[Label] | None:
        found = [label for name in names if (label := self.label(name))]
        return found if len(found) == len(names) else None

    def energies(self, names: Sequence[str]) -> Array:
        """NaN where a probe has no label."""
        return np.array([getattr(self.label(name), "energy", np.nan) for name in names])


class Unlabelled(Exception):
    """A file of results has no usable frame for a probe."""


def calculated(calculator: Any, probe: Atoms) -> Label:
    atoms = probe.copy()
    atoms.calc = calculator
    with hushed():
        if hasattr(calculator, "reset"):  # ASE would take a close structure for the last one
            calculator.reset()
        try:
            forces = np.array(atoms.get_forces(), float).reshape(len(atoms), 3)
        except PropertyNotImplementedError:
            forces = None
        return Label(np.asarray(atoms.get_potential_energy(), float).item(), forces)


@contextmanager
def hushed() -> Iterator[None]:
    """Calculators print banners and warn of every isolated atom."""
    sink = io.StringIO()
    with redirect_stdout(sink), redirect_stderr(sink), warnings.catch_warnings(action="ignore"):
        yield


def _or_zero(forces: Array | None) -> Array:
    return np.zeros(1) if forces is None else forces


def _reason(error: Exception) -> str:
    text = one_line(error)[:200].rstrip(".")
    return text if isinstance(error, Unlabelled) else f"{type(error).__name__}: {text}"
