"""A calculator that is built afresh when a crash has spoiled it, as happens to LAMMPS."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
from ase import Atoms

from app.subjects.potential import Label, NotFinite, calculated, hushed

BLIND_REBUILDS = 3  # before its first answer, when nothing shows whether it is spoiled
SAME = 1e-4  # eV; an SCF ends a little elsewhere from another start


class Recovering:
    """After a crash it asks about a structure that had an answer, as building can take long."""

    def __init__(self, calculator: Any, rebuild: Callable[[], Any] | None) -> None:
        self.calculator = calculator
        self.rebuild = rebuild
        self.answered: tuple[Atoms, float] | None = None
        self.blind_rebuilds = 0

    def label(self, atoms: Atoms, afresh: bool = True) -> Label:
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
            return not np.isclose(calculated(self.calculator, atoms).energy, energy, 1e-6, SAME)
        except (Exception, SystemExit):
            return True


def copier(calculator: Any) -> Callable[[], Any] | None:
    """For an instance, which nothing says how to build. None if it cannot be copied."""
    try:
        with hushed():
            unused = deepcopy(calculator)
    except Exception:  # it holds a process, a socket or a compiled library
        return None
    return lambda: deepcopy(unused)
