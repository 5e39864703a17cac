"""A calculator that is built afresh when a crash has spoiled it, as happens to LAMMPS."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
from ase import Atoms

from app.subjects.potential import Label, NotFinite, calculated, hushed

BLIND_REBUILDS = 3  # before its first answer, when nothing shows whether it is spoiled
SAME_ENERGY = 1e-4  # eV; an SCF ends a little elsewhere from another start
SAME_SHARE = 1e-6  # of the energy, for the rounding of a large one in float32


class Recovering:
    """A calculator that is rebuilt after a crash, if it no longer gives an earlier answer.

    Building can take long, so one that still answers as before is kept.

    Args:
        calculator: An ASE calculator.
        rebuild: Makes a fresh one, or is None if that cannot be done.
    """

    def __init__(self, calculator: Any, rebuild: Callable[[], Any] | None) -> None:
        self.calculator = calculator
        self.rebuild = rebuild
        self.answered: tuple[Atoms, float] | None = None
        self.blind_rebuilds = 0

    def label(self, atoms: Atoms, afresh: bool = True) -> Label:
        """The result of `calculated`. A crash is raised, once the calculator is mended."""
        try:
            label = calculated(self.calculator, atoms, afresh)
        except NotFinite:
            raise
        except (Exception, SystemExit):
            if self.rebuild is not None and self._is_spoiled():
                with hushed(), suppress(Exception):  # the first error is the one to report
                    self.calculator = self.rebuild()
            raise
        if self.answered is None:
            self.answered = atoms.copy(), label.energy
        return label

    def _is_spoiled(self) -> bool:
        if self.answered is None:
            self.blind_rebuilds += 1
            return self.blind_rebuilds <= BLIND_REBUILDS
        atoms, energy = self.answered
        try:
            energy_now = calculated(self.calculator, atoms).energy
            return not np.isclose(energy_now, energy, rtol=SAME_SHARE, atol=SAME_ENERGY)
        except (Exception, SystemExit):
            return True


def copier(calculator: Any) -> Callable[[], Any] | None:
    """A function that gives copies of the calculator as it is now. None if it cannot be copied."""
    try:
        with hushed():
            unused = deepcopy(calculator)
    except Exception:  # it holds a process, a socket or a compiled library
        return None
    return lambda: deepcopy(unused)
