"""Whether an answer depends on chance, or on what was asked before, as with a stale list."""

from collections.abc import Iterator

import numpy as np
from ase import Atoms

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import Bench, Check, ProbeFinding
from app.audit.potential.noise import MARGIN, base
from app.audit.potential.species import moved, strained
from app.audit.potential.specimens import crystals, own
from app.report.blocks import Finding, Kind

REPEATS = 3
SETTLED = 1e-5  # eV; an SCF ends a little elsewhere from another start


def of_chance(bench: Bench, earlier: Card) -> tuple[Check, list[Finding]]:
    """The noise that was measured would hide this, as it includes it."""
    energies = [one for _ in range(REPEATS) for one in _last_energy(bench, [base(0)])]
    if len(energies) < 2:
        return Check(None, None), []
    spread = float(np.ptp(energies))
    if spread <= max(100 * bench.noise.precision * abs(energies[0]), SETTLED):
        return Check(True, spread), []
    text = (
        f"Its answers are random: one structure gets energies up to {spread:.2g} eV apart, as from "
        "dropout that was left on. That noise hides any smaller fault."
    )
    return Check(False, spread), [ProbeFinding("random", Kind.VIOLATION, text, [base(0)])]


def of_history(bench: Bench, earlier: Card) -> tuple[Check, list[Finding]]:
    potential, misses = bench.potential, []
    for name in base(0), *own(bench.species, periodic=False), *crystals(bench.species):
        label = potential.label(name)
        for how, atoms in _predecessors(potential.probes[name]) if label else ():
            if label and potential.ask(before := f"{name}_{how}", atoms):
                noise = max(MARGIN * bench.noise_of([name]), SETTLED)
                found = (abs(one - label.energy) for one in _last_energy(bench, [before, name]))
                misses += [(miss > noise, -len(atoms), miss, before, name) for miss in found]
    if not misses:
        return Check(None, None), []
    is_stale, _, miss, before, name = max(misses)
    text = (
        f"It remembers: the energy of {name} is {miss:.2g} eV off when {before} was asked just "
        "before, as with a stale neighbour list."
    )
    finding = ProbeFinding("memory", Kind.VIOLATION, text, [before, name])
    return Check(not is_stale, miss), [finding] if is_stale else []


def _chance_facts(check: Check) -> list[Fact]:
    return [check.fact("Repeatable")]


def _history_facts(check: Check) -> list[Fact]:
    return [check.fact("No memory")]


CHANCE = Section("repeatable", Check, of_chance, _chance_facts)
HISTORY = Section("memory", Check, of_history, _history_facts)


def _predecessors(atoms: Atoms) -> Iterator[tuple[str, Atoms]]:
    """Structures of as many atoms, with other neighbours, another cell or other elements."""
    yield "spread_out", strained(atoms, 1.2 * np.eye(3))
    yield (
        "moved",
        moved(atoms, atoms.positions + np.outer(np.arange(len(atoms)) == 0, [1.9, 1.3, 2.6])),
    )
    yield "swapped", Atoms(atoms.numbers[::-1], atoms.positions, cell=atoms.cell, pbc=atoms.pbc)


def _last_energy(bench: Bench, names: list[str]) -> list[float]:
    """Of these in a row, with no reset between. Empty for a file, and after a crash."""
    potential = bench.potential
    labels = [potential.try_once(potential.probes[name], not n) for n, name in enumerate(names)]
    energies = [label.energy for label in labels if label is not None]
    return energies[-1:] if len(energies) == len(names) else []
