"""Whether the energy or the forces jump.

They are followed as two atoms part, as a third arrives, as two bonds cross in length, and as a
crystal is strained. `jump_lines.py` has those structures, and `lines.py` finds a jump.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from app.audit.card import Card
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.findings import VISITED, ProbeFinding, region_behind, who_gets_there
from app.audit.potential.jump_figure import jump_figure
from app.audit.potential.jump_lines import (
    SPECTATOR_DISTANCE,
    Lines,
    arriving_atom,
    crossing_bonds,
    parting_dimers,
    strained_crystals,
    with_spectator,
)
from app.audit.potential.lines import WINDOW, Jump, ProbeLine, jumps
from app.audit.potential.section import Check, PotentialSection, single_row
from app.audit.potential.species import Species
from app.report.blocks import Figure, Finding, Kind
from app.report.wording import some_of
from app.subjects.potential import Probes

HARMLESS_JUMP = 1e-4  # eV, under a hundredth of kT at room temperature; it gets only a note
HARMLESS_FORCE_JUMP = 0.01  # eV/Å; relaxations usually stop at this force
MOST_JUMPS = 2  # on one line
REMAINDER = 0.1  # of a jump, which may be left of one that counts as removed


@dataclass(frozen=True)
class Coordinate:
    """That of a kind of line, in words.

    Attributes:
        title: Of its axis.
        at: Where a jump lies, from its place.
        between: The same from its two sides, for a file, which cannot be asked for finer steps.
    """

    title: str
    at: str
    between: str


IN_A_DIMER = Coordinate("distance (Å)", "at {:.3f} Å", "between {:.3f} and {:.3f} Å")
IN_A_TRIMER = Coordinate(
    "distance of the third atom (Å)",
    "when the third is {:.3f} Å from a bonded pair",
    "when the third is {:.3f} to {:.3f} Å from a bonded pair",
)
CROSSING_WORDS = "where its two bonds cross in length"
AT_A_CROSSING = Coordinate("difference of the two bonds (Å)", CROSSING_WORDS, CROSSING_WORDS)
UNDER_STRAIN = Coordinate(
    "strain", "at a strain of {:+.2%}", "between strains of {:+.2%} and {:+.2%}"
)


@dataclass(frozen=True)
class LocatedJump:
    jump: Jump
    structure: str  # the name of its line
    place: str  # in words
    region: str  # whether simulations get there
    figure: Figure


def measure_dimers(setup: AuditSetup, earlier: Card) -> tuple[Check, list[Finding]]:
    return _energy_jumps(setup, "smoothness", parting_dimers(setup.species), IN_A_DIMER)


def measure_crossing(setup: AuditSetup, earlier: Card) -> tuple[Check, list[Finding]]:
    """A potential that sorts the sides of a triangle changes their order here."""
    return _energy_jumps(setup, "crossing", crossing_bonds(setup.species), AT_A_CROSSING)


def measure_strain(setup: AuditSetup, earlier: Card) -> tuple[Check, list[Finding]]:
    return _energy_jumps(setup, "strain", strained_crystals(setup.species), UNDER_STRAIN)


def measure_trimer(setup: AuditSetup, earlier: Card) -> tuple[Check, list[Finding]]:
    """A jump that a distant molecule removes comes from a structure's having no angle at all."""
    lines = arriving_atom(setup.species)
    check, findings = _energy_jumps(setup, "trimer", lines, IN_A_TRIMER)
    if check.ok is not False:
        return check, findings
    [line] = lines.values()
    [finding] = findings
    jump = next(jumps(setup, line))
    energies = with_spectator(line, setup.species).values(setup, jump.between)
    if np.ptp(energies) < REMAINDER * jump.size:
        text = (
            f"{finding.text} That is the first triplet: a molecule {SPECTATOR_DISTANCE} Å away "
            "removes the jump."
        )
        finding = replace(finding, key="no_triplets", text=text)
    return check, [finding]


def measure_force_jumps(setup: AuditSetup, earlier: Card) -> tuple[Check, list[Finding]]:
    """Kinks in the energy, as from a cutoff that is shifted and not smoothed."""
    if setup.noise.forces is None:
        return Check(None, None), []
    kinks = _kinks(setup, parting_dimers(setup.species), IN_A_DIMER)
    kinks += _kinks(setup, crossing_bonds(setup.species), AT_A_CROSSING)
    kinks += _kinks(setup, arriving_atom(setup.species), IN_A_TRIMER)
    if not kinks:
        return Check(True, 0.0), []

    worst = max(kinks, key=lambda kink: kink.jump.size)
    size = worst.jump.size
    text = f"The force in {worst.structure} jumps by {size:.2g} eV/Å {worst.place}."
    if size > HARMLESS_FORCE_JUMP:
        kind = Kind.WARNING
        text += " Relaxations can stall there, and a run at constant energy heats up."
    else:
        kind = Kind.NOTE
        text += " That is too small to harm a simulation."
    finding = ProbeFinding(
        "force_jump",
        kind,
        text,
        worst.jump.probes,
        shows="forces",
        region=VISITED,
        evidence=[worst.figure],
    )
    return Check(kind == Kind.NOTE, size), [finding]


def _probes_along(make_lines: Callable[[Species], Lines], species: Species) -> Probes:
    structures: Probes = {}
    for line in make_lines(species).values():
        structures |= line.probes()
    return structures


DIMERS = PotentialSection("smoothness", Check, measure_dimers, single_row("Smooth dimers"))
TRIMER = PotentialSection(
    "triplets",
    Check,
    measure_trimer,
    single_row("Smooth trimer"),
    probes=partial(_probes_along, arriving_atom),
)
CROSSING = PotentialSection(
    "crossing",
    Check,
    measure_crossing,
    single_row("Smooth as bonds cross"),
    probes=partial(_probes_along, crossing_bonds),
)
STRAIN = PotentialSection(
    "strain",
    Check,
    measure_strain,
    single_row("Smooth under strain"),
    probes=partial(_probes_along, strained_crystals),
)
FORCE_JUMPS = PotentialSection(
    "force_jumps", Check, measure_force_jumps, single_row("Smooth forces", " eV/Å")
)


def _energy_jumps(
    setup: AuditSetup, key: str, lines: Lines, coordinate: Coordinate
) -> tuple[Check, list[Finding]]:
    """Report the largest jump that simulations reach, or else the largest of all."""
    answered = {}
    for name, line in lines.items():
        if np.isfinite(line.values(setup, line.grid)).sum() >= WINDOW:
            answered[name] = line
    if not answered:
        return Check(None, None), []
    located: list[LocatedJump] = []
    for name, line in answered.items():
        located.extend(_located_jumps(setup, name, line, coordinate, "energy"))
    if not located:
        return Check(True, 0.0), []

    worst = max(located, key=lambda step: (step.region == VISITED, step.jump.size))
    size = worst.jump.size
    text = f"The energy of {worst.structure} jumps by {size:.2g} eV {worst.place}."
    further = list(dict.fromkeys(step.structure for step in located))
    further.remove(worst.structure)
    if further:
        text += f" It also jumps for {some_of(further)}."
    kind = Kind.NOTE
    if size > HARMLESS_JUMP:
        text += f" {who_gets_there(worst.region)}"
        if worst.region == VISITED:
            kind = Kind.WARNING
    else:
        text += " That is too small to harm a simulation."
    finding = ProbeFinding(
        key, kind, text, worst.jump.probes, region=worst.region, evidence=[worst.figure]
    )
    return Check(kind == Kind.NOTE, size), [finding]


def _kinks(setup: AuditSetup, lines: Lines, coordinate: Coordinate) -> list[LocatedJump]:
    """The jumps of the forces that simulations reach, and at which the energy does not jump."""
    kinks = []
    for name, line in lines.items():
        for kink in _located_jumps(setup, name, line, coordinate, "forces"):
            energy_jumps_too = any(kink.jump.is_beside(step) for step in jumps(setup, line))
            if kink.region == VISITED and not energy_jumps_too:
                kinks.append(kink)
    return kinks


def _located_jumps(
    setup: AuditSetup, name: str, line: ProbeLine, coordinate: Coordinate, quantity: str
) -> Iterator[LocatedJump]:
    """A jump's region follows from the barrier on the way to it from the line's far end."""
    energies = line.values(setup, line.grid).ravel()
    atom_count = len(line.build(0.0))
    for number, jump in enumerate(jumps(setup, line, quantity)):
        if number == MOST_JUMPS:
            return
        is_on_the_way = (line.grid > jump.between[0]) & np.isfinite(energies)
        way_in = energies[is_on_the_way]
        barrier = float(way_in.max() - way_in[-1]) / atom_count
        place = coordinate.at.format(jump.place)
        if setup.potential.calculator is None:
            place = coordinate.between.format(*jump.between)
        figure = jump_figure(setup, line, jump, quantity, coordinate.title)
        yield LocatedJump(jump, name, place, region_behind(barrier), figure)
