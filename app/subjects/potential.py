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

LONGEST_REASON = 200  # characters of an error's message

Probes = dict[str, Atoms]  # by name


@dataclass(frozen=True)
class Label:
    """A potential's answer for one structure.

    Attributes:
        energy: In eV.
        forces: `[atoms, 3]`, in eV/Å.
        stress: `[6]` in ASE's Voigt order, in eV/Å³.
    """

    energy: float
    forces: Array | None
    stress: Array | None = None


class Unlabelled(Exception):
    """A file of results has no usable frame for a probe."""


class NotFinite(Exception):
    """A potential has answered with NaN or infinity."""


@dataclass
class Potential:
    """Labels each probe once, when it is first asked for. A failure is recorded, and gives None.

    Attributes:
        name: As reports call it.
        probes: The structures, by name. An audit adds to them as it goes.
        source: Labels the probe of a name, or raises.
        versions: Those of the packages behind it.
        notes: Remarks on how it was built or read, for the card.
        calculator: The ASE calculator. None for a file, which answers the fixed probes alone.
        calculate: Labels any structure, after a reset of the calculator if the flag is true.
        recipe: Python that builds the calculator, for the script of a finding.
        labels: The answers so far, by probe.
        errors: The first failure of each probe that has had one.
    """

    name: str
    probes: Probes
    source: Callable[[str], Label]
    versions: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    calculator: Any = None
    calculate: Callable[[Atoms, bool], Label] | None = None
    recipe: str = "calculator = ...  # yours"
    labels: dict[str, Label] = field(default_factory=dict)
    errors: dict[str, BaseException] = field(default_factory=dict)

    def label(self, name: str) -> Label | None:
        """The label of a probe. None if asking for it fails, or has failed before."""
        if name in self.errors:
            return self.labels.get(name)
        return self.label_or_retry(name)

    def label_or_retry(self, name: str) -> Label | None:
        """Like `label`, but a probe that has failed is asked again. The failure stays on record."""
        if name not in self.labels:
            try:
                self.labels[name] = self.source(name)
            except (Exception, SystemExit) as error:
                self.errors.setdefault(name, error.with_traceback(None))
        return self.labels.get(name)

    def ask(self, name: str, atoms: Atoms) -> Label | None:
        """Add a probe that follows from earlier answers, and label it. A file takes no new ones."""
        if name not in self.probes and self.calculator is None:
            return None
        self.probes.setdefault(name, atoms)
        return self.label(name)

    def try_once(self, atoms: Atoms, afresh: bool = True) -> Label | None:
        """Label a structure that is not kept as a probe, such as a step of a run.

        Args:
            atoms: The structure.
            afresh: Whether the calculator is reset first.

        Returns:
            None for a file, and after a failure, which is not recorded.
        """
        if self.calculate is None:
            return None
        try:
            return self.calculate(atoms, afresh)
        except (Exception, SystemExit):
            return None

    def all_of(self, names: Sequence[str]) -> list[Label] | None:
        """The labels of these probes, or None unless each has one."""
        answers = [self.label(name) for name in names]
        labels = [label for label in answers if label is not None]
        if len(labels) < len(names):
            return None
        return labels

    def energies(self, names: Sequence[str]) -> Array:
        """`[probes]`, in eV. NaN where a probe has no label."""
        energies = np.full(len(names), np.nan)
        for index, name in enumerate(names):
            label = self.label(name)
            if label is not None:
                energies[index] = label.energy
        return energies

    def forces(self, name: str) -> Array | None:
        """`[atoms, 3]`, in eV/Å. None where the probe has no label, or its label no forces."""
        label = self.label(name)
        if label is None:
            return None
        return label.forces

    @property
    def failures(self) -> dict[str, str]:
        """Why each probe has failed, in one line."""
        return {name: _reason(error) for name, error in self.errors.items()}

    def answers(self) -> Self:
        """A view of the labels without the calculator, which may hold a large model."""
        source = self.labels.__getitem__
        return replace(self, source=source, errors={}, calculator=None, calculate=None)


def calculated(calculator: Any, probe: Atoms, afresh: bool = True) -> Label:
    """Label one structure with an ASE calculator.

    The energy is the free energy where there is one, as the forces are the gradient of that.

    Args:
        calculator: The calculator.
        probe: The structure, which is left as it is.
        afresh: Whether to reset the calculator. ASE would take a close structure for the last one.

    Raises:
        NotFinite: If any of the answers has NaN or infinity.
    """
    atoms = probe.copy()
    atoms.calc = calculator
    with hushed():
        if afresh and hasattr(calculator, "reset"):
            calculator.reset()
        forces = _forces(atoms)
        energy = atoms.get_potential_energy()
        free_energy = getattr(calculator, "results", {}).get("free_energy", energy)
        stress = _stress(atoms)
    answers = {"energy": energy, "free energy": free_energy, "forces": forces, "stress": stress}
    for quantity, values in answers.items():
        if values is not None and not np.isfinite(np.asarray(values, float)).all():
            raise NotFinite(f"NaN or infinity in the {quantity}")
    return Label(np.asarray(free_energy, float).item(), forces, stress)


@contextmanager
def hushed() -> Iterator[None]:
    """Drop all output and warnings. Calculators print banners and warn of every isolated atom."""
    sink = io.StringIO()
    with redirect_stdout(sink), redirect_stderr(sink), warnings.catch_warnings(action="ignore"):
        yield


def _forces(atoms: Atoms) -> Array | None:
    try:
        return np.array(atoms.get_forces(), float).reshape(len(atoms), 3)
    except PropertyNotImplementedError:
        return None


def _stress(atoms: Atoms) -> Array | None:
    if not atoms.pbc.any() or not hasattr(atoms.calc, "get_stress"):
        return None
    try:
        return np.array(atoms.get_stress(), float)
    except NotImplementedError:
        return None
    except Exception:
        if atoms.pbc.all():
            raise
        return None  # many refuse the stress of a slab, each in its own way


def _reason(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"it called sys.exit({error.code!r})"
    message = one_line(error)[:LONGEST_REASON].rstrip(".")
    if isinstance(error, Unlabelled | NotFinite):
        return message
    return f"{type(error).__name__}: {message}"
