"""Whether the energy or the forces jump.

They are followed as two atoms part, as a third arrives, as two bonds cross in length, and as a
crystal is strained.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from ase import Atoms
from ase.data import chemical_symbols

from app.audit.card import Card, Fact, Section
from app.audit.potential import dimers
from app.audit.potential.bench import VISITED, Bench, Check, ProbeFinding, region
from app.audit.potential.lines import Jump, Line, jumps
from app.audit.potential.noise import molecules
from app.audit.potential.species import Species, bond_length, boxed, strained
from app.audit.potential.specimens import own, simplest_crystal
from app.families.shapes import circle
from app.report.blocks import Finding, Kind
from app.report.wording import some_of

HARMLESS = 1e-4  # eV; a smaller jump gets a note
HARMLESS_FORCE = 0.01  # eV/Å; relaxations usually stop at this force
STRAINS = np.arange(-8, 14) * 0.025 + 0.0013  # off the round numbers, where cutoffs lie
OWN_STRAINS = np.arange(-7, 8) * 0.015 + 0.0013
ARRIVAL = np.arange(12, 72) * 0.1
# Å by which one bond is longer than the other. No halving of these lands on the tie itself.
CROSSING_STEPS = (np.arange(12) - 5.3) * 0.004

# Where a jump lies, from its place on the line.
OF_A_DIMER = "at {:.3f} Å"
OF_A_TRIMER = "when the third is {:.3f} Å from a bonded pair"
OF_A_CROSSING = "where its two bonds cross in length"


def probes(species: Species) -> dict[str, Atoms]:
    lines = [_trimer(species), *_crossings(species).values(), *_strains(species).values()]
    return {name: atoms for line in lines for name, atoms in line.probes().items()}


def of_dimers(bench: Bench, earlier: Card) -> tuple[Check, list[Finding]]:
    return _measure(bench, "smoothness", _dimers(bench.species), OF_A_DIMER)


def of_crossing_bonds(bench: Bench, earlier: Card) -> tuple[Check, list[Finding]]:
    """A potential that sorts the sides of a triangle changes their order here."""
    return _measure(bench, "crossing", _crossings(bench.species), OF_A_CROSSING)


def of_forces(bench: Bench, earlier: Card) -> tuple[Check, list[Finding]]:
    """Kinks in the energy, as from a cutoff that is shifted and not smoothed."""
    if bench.noise.forces is None:
        return Check(None, None), []
    places = [(name, line, OF_A_DIMER) for name, line in _dimers(bench.species).items()]
    places += [(name, line, OF_A_CROSSING) for name, line in _crossings(bench.species).items()]
    places += [("three atoms", _trimer(bench.species), OF_A_TRIMER)]
    kinks = []
    for name, line, at in places:
        for jump, height in _placed(bench, line, "forces"):
            is_step = any(jump.is_beside(step) for step in jumps(bench, line))
            if region(height)[0] == VISITED and not is_step:
                kinks.append((jump, name, at))
    if not kinks:
        return Check(True, 0.0), []
    jump, name, at = max(kinks, key=lambda kink: kink[0].size)
    text = f"The force in {name} jumps by {jump.size:.2g} eV/Å {at.format(np.mean(jump.between))}."
    is_harmful = jump.size > HARMLESS_FORCE
    if is_harmful:
        text += " Relaxations can stall there, and a run at constant energy heats up."
    else:
        text += " That is too small to harm a simulation."
    kind = Kind.WARNING if is_harmful else Kind.NOTE
    finding = ProbeFinding("force_jump", kind, text, jump.probes, shows="forces", region=VISITED)
    return Check(not is_harmful, jump.size), [finding]


def under_strain(bench: Bench, earlier: Card) -> tuple[Check, list[Finding]]:
    return _measure(bench, "strain", _strains(bench.species), "at a strain of {:+.2%}")


def of_triplets(bench: Bench, earlier: Card) -> tuple[Check, list[Finding]]:
    """A jump that a distant molecule removes comes from a structure's having no angle at all."""
    line = _trimer(bench.species)
    lines = {"three atoms": line}
    check, found = _measure(bench, "trimer", lines, OF_A_TRIMER)
    for jump in [] if check.ok is not False else list(jumps(bench, line))[:1]:
        company = replace(line, name="trimer_in_company", build=partial(_in_company, bench, line))
        if np.ptp(company.values(bench, jump.between)) < 0.1 * jump.size:
            text = (
                f"{found[0].text} That is the first triplet: a molecule 40 Å away removes the jump."
            )
            found = [replace(found[0], key="no_triplets", text=text)]
    return check, found


def _facts(name: str, check: Check, unit: str = " eV") -> list[Fact]:
    return [check.fact(name, unit)]


SECTION = Section("smoothness", Check, of_dimers, partial(_facts, "Smooth dimers"))
TRIPLETS = Section("triplets", Check, of_triplets, partial(_facts, "Smooth trimer"))
STRAIN = Section("strain", Check, under_strain, partial(_facts, "Smooth under strain"))
CROSSING = Section("crossing", Check, of_crossing_bonds, partial(_facts, "Smooth as bonds cross"))
FORCE_JUMPS = Section(
    "force_jumps", Check, of_forces, partial(_facts, "Smooth forces", unit=" eV/Å")
)


def _measure(
    bench: Bench, key: str, lines: dict[str, Line], at: str
) -> tuple[Check, list[Finding]]:
    answered = {
        n: one for n, one in lines.items() if np.isfinite(one.values(bench, one.grid)).sum() > 5
    }
    found = [(*one, name) for name, line in answered.items() for one in _placed(bench, line)]
    if not found:
        return Check(True, 0.0) if answered else Check(None, None), []
    jump, height, name = max(found, key=lambda one: (region(one[1])[0] == VISITED, one[0].size))
    where, sentence = region(height)
    text = f"The energy of {name} jumps by {jump.size:.2g} eV {at.format(np.mean(jump.between))}."
    if others := list(dict.fromkeys(other for *_, other in found if other != name)):
        text += f" It also jumps for {some_of(others)}."
    is_harmful = where == VISITED and jump.size > HARMLESS
    text += f" {sentence}" if jump.size > HARMLESS else " That is too small to harm a simulation."
    kind = Kind.WARNING if is_harmful else Kind.NOTE
    return Check(not is_harmful, jump.size), [
        ProbeFinding(key, kind, text, jump.probes, region=where)
    ]


def _placed(bench: Bench, line: Line, of: str = "energy") -> Iterator[tuple[Jump, float]]:
    """Each with the most energy an atom that it takes to get there from the line's far end."""
    energies = line.values(bench, line.grid).ravel()
    for jump, _ in zip(jumps(bench, line, of), range(2), strict=False):
        on_the_way = energies[(line.grid > jump.between[0]) & np.isfinite(energies)]
        yield jump, float(on_the_way.max() - on_the_way[-1]) / len(line.build(0.0))


def _dimers(species: Species) -> dict[str, Line]:
    return {dimers.formula(pair): dimers.line(pair, z) for pair, z in species.pairs.items()}


def _crossings(species: Species) -> dict[str, Line]:
    """An atom of the backbone's element, between another and one of each element.

    At the narrow angle the two bonds are the longest sides of their triangle.
    """
    centre = species.parts[6]
    lines = {}
    for end in species.numbers:
        atoms = "-".join(chemical_symbols[z] for z in (centre, centre, end))
        for angle in (55, 120):
            name = f"crossing_{atoms}_{angle}"
            build = partial(_bent, centre, end, angle)
            lines[f"{atoms} at {angle}°"] = Line(name, build, CROSSING_STEPS, digits=4)
    return lines


def _bent(centre: int, end: int, angle: float, excess: float) -> Atoms:
    length = max(bond_length(centre, centre), bond_length(centre, end))
    bonds = (length + np.array([[0], [excess]])) * circle([0, angle])
    return boxed([centre, centre, end], [(0, 0, 0), *bonds])


def _strains(species: Species) -> dict[str, Line]:
    lines = {}
    for pair, numbers in species.pairs.items():
        crystal = simplest_crystal(*numbers)
        name = f"{'rock-salt' if '-' in pair else 'fcc'} {pair.replace('-', '')}"
        name += f" (a = {2 * crystal.cell[0, 1]:.2f} Å)"
        lines[name] = Line(f"strain_{pair}", partial(_scaled, crystal), STRAINS, digits=4)
    for name, crystal in own(species, periodic=True).items():
        lines[name] = Line(f"strain_{name}", partial(_scaled, crystal), OWN_STRAINS, digits=4)
    return lines


def _scaled(crystal: Atoms, strain: float) -> Atoms:
    return strained(crystal, strain * np.eye(3))


def _trimer(species: Species) -> Line:
    z = species.parts[6]

    def trimer(distance: float) -> Atoms:
        third = (distance + dimers.OUTSIDE) * np.array([0.6, 0, 0.8])
        return boxed([z] * 3, [(0, 0, -bond_length(z, z)), (0, 0, 0), third])

    return Line("trimer", trimer, ARRIVAL, digits=1)


def _in_company(bench: Bench, line: Line, distance: float) -> Atoms:
    trimer, far = line.build(distance), molecules(bench.species)[0]
    pos = np.vstack([trimer.positions, far.positions + np.array([0, 40, 0])])
    return boxed([*trimer.numbers, *far.numbers], pos)
