"""An interatomic potential as a subject: an energy, forces and stress for each named probe."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from ase import Atoms
from ase.calculators.calculator import PropertyNotImplementedError

from app.errors import one_line
from app.geometry.graph import Array

Probes = dict[str, Atoms]  # by name


@dataclass(frozen=True)
class Label:
    energy: float  # eV
    forces: Array | None  # eV/Å, `[atoms, 3]`
    stress: Array | None = None  # eV/Å³, in ASE's Voigt order


@dataclass
class Potential:
    """Labels each probe once, when it is first asked for. A failure is recorded, and gives None."""

    name: str
    probes: Probes
    source: Callable[[str], Label]
    versions: Mapping[str, str] = field(default_factory=dict)  # of the packages behind it
    notes: Sequence[str] = ()
    calculator: Any = None  # None for a file, which answers the fixed probes alone
    # Labels any structure, with the calculator reset before unless the flag is false.
    calculate: Callable[[Atoms, bool], Label] | None = None
    recipe: str = "calculator = ...  # yours"  # Python that builds the calculator
    labels: dict[str, Label] = field(default_factory=dict)
    errors: dict[str, BaseException] = field(default_factory=dict)

    def label(self, name: str) -> Label | None:
        if name not in self.labels and name not in self.errors:
            self.ask_again(name)
        return self.labels.get(name)

    def ask(self, name: str, atoms: Atoms) -> Label | None:
        """About a structure that follows from earlier answers."""
        if name not in self.probes and self.calculator is None:
            return None
        self.probes.setdefault(name, atoms)
        return self.label(name)

    def try_once(self, atoms: Atoms, afresh: bool = True) -> Label | None:
        """About a structure that is kept as no probe, such as a step of a run."""
        if self.calculate is None:
            return None
        try:
            return self.calculate(atoms, afresh)
        except (Exception, SystemExit):
            return None

    def ask_again(self, name: str) -> None:
        """An earlier failure stays on record."""
        try:
            self.labels[name] = self.source(name)
        except (Exception, SystemExit) as error:
            self.errors.setdefault(name, error.with_traceback(None))

    @property
    def failures(self) -> dict[str, str]:
        return {name: _reason(error) for name, error in self.errors.items()}

    def answers(self) -> Self:
        """The labels so far, without the calculator, which may hold a large model."""
        source = self.labels.__getitem__
        return replace(self, source=source, errors={}, calculator=None, calculate=None)

    def all_of(self, names: Sequence[str]) -> list[Label] | None:
        found = [label for name in names if (label := self.label(name))]
        return found if len(found) == len(names) else None

    def energies(self, names: Sequence[str]) -> Array:
        """NaN where a probe has no label."""
        return np.array([getattr(self.label(name), "energy", np.nan) for name in names])


class Unlabelled(Exception):
    """A file of results has no usable frame for a probe."""


class NotFinite(Exception):
    """A potential has answered with NaN or infinity."""


def calculated(calculator: Any, probe: Atoms, afresh: bool = True) -> Label:
    """Forces are the gradient of the free energy, which differs where electrons are smeared."""
    atoms = probe.copy()
    atoms.calc = calculator
    with hushed():
        if afresh and hasattr(
            calculator, "reset"
        ):  # ASE would take a close structure for the last one
            calculator.reset()
        try:
            forces = np.array(atoms.get_forces(), float).reshape(len(atoms), 3)
        except PropertyNotImplementedError:
            forces = None
        energy = atoms.get_potential_energy()
        free_energy = getattr(calculator, "results", {}).get("free_energy", energy)
        stress = _stress(atoms)
    for name, values in (
        ("energy", energy),
        ("free energy", free_energy),
        ("forces", forces),
        ("stress", stress),
    ):
        if values is not None and not np.isfinite(np.asarray(values, float)).all():
            raise NotFinite(f"NaN or infinity in the {name}")
    return Label(np.asarray(free_energy, float).item(), forces, stress)


def _stress(atoms: Atoms) -> Array | None:
    if not atoms.pbc.any() or not hasattr(atoms.calc, "get_stress"):
        return None
    try:
        return np.array(atoms.get_stress(), float)
    except Exception as error:  # many refuse the stress of a slab, in their own way
        if atoms.pbc.all() and not isinstance(error, NotImplementedError):
            raise
        return None


@contextmanager
def hushed() -> Iterator[None]:
    """Calculators print banners and warn of every isolated atom."""
    sink = io.StringIO()
    with redirect_stdout(sink), redirect_stderr(sink), warnings.catch_warnings(action="ignore"):
        yield


def _reason(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"it called sys.exit({error.code!r})"
    text = one_line(error)[:200].rstrip(".")
    return text if isinstance(error, Unlabelled | NotFinite) else f"{type(error).__name__}: {text}"
