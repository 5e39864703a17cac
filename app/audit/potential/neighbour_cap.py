"""Whether a potential keeps only the nearest so many neighbours of an atom.

In a dense crystal the last neighbour that is kept changes places with the first that is not, and
the forces jump. At every such jump, two neighbours of the same rank have swapped. Other
faults do that too, so the jump must also go when the atom loses a nearer neighbour.
"""

from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
from ase import Atoms
from ase.neighborlist import neighbor_list

from app.audit.card import Card, Fact, Section
from app.audit.potential.bench import EXTREME, VISITED, Bench, ProbeFinding
from app.audit.potential.lines import Jump, Line, jumps, step_across
from app.audit.potential.noise import direction
from app.audit.potential.species import boxed, moved, strained
from app.audit.potential.specimens import triclinic
from app.geometry.graph import Array, lengths
from app.report.blocks import Finding, Kind, judged
from app.report.wording import listed

NEIGHBOURS = 130  # within the cutoff, unless that takes more than the most compression
MOST_COMPRESSION, ENOUGH = 0.3, 6  # of the lengths; jumps
SQUEEZE = np.array([1.2, 1.05, 0.79])  # it closes the gaps between the shells of neighbours
STEPS = np.arange(40) * 0.02  # Å
LEFT = 0.01  # of a jump, which may remain of one that counts as gone


def measure(bench: Bench, earlier: Card) -> tuple[int | None, list[Finding]]:
    """None where no cap shows."""
    cutoff, crystal = earlier["reach"].cutoff, triclinic(bench.species)
    if cutoff is None or bench.potential.calculator is None:
        return None, []
    usual = 4 / 3 * np.pi * cutoff**3 * len(crystal) / crystal.get_volume()
    scale = np.clip((usual / NEIGHBOURS) ** (1 / 3), 1 - MOST_COMPRESSION, 1)
    dense = strained(crystal, np.diag(scale * SQUEEZE - 1))

    def shaken(step: float) -> Atoms:
        return moved(dense, dense.positions + (step - STEPS.mean()) * direction(dense))

    line = Line("dense", shaken, STEPS, digits=2)
    found = list(islice(jumps(bench, line, "forces", tries=10), ENOUGH))
    ranks = Counter(rank for jump in found for rank in _swapped(line, jump, cutoff))
    if (cap := max(sorted(ranks), key=ranks.__getitem__, default=None)) is None or ranks[cap] < 2:
        return None, []
    if not any(_goes_with_a_neighbour(bench, line, jump, cutoff, cap) for jump in found):
        return None, []
    count = listed([str(rank) for rank in sorted(ranks) if ranks[rank] == ranks[cap]], "or")
    largest = max(found, key=lambda jump: jump.size)
    text = (
        f"It keeps only the nearest {count} neighbours of an atom. Where the last two change "
        f"places, its forces jump by up to {largest.size:.2g} eV/Å. A solid of these elements has "
        f"about {usual:.0f} within the cutoff."
    )
    text += "" if (is_usual := cap < usual) else " It takes compression to get there."
    finding = ProbeFinding("neighbour_cap", Kind.WARNING, text, largest.probes, shows="forces")
    return cap, [replace(finding, region=VISITED if is_usual else EXTREME)]


def facts(cap: int | None) -> list[Fact]:
    return [("Cap on neighbours", "none seen" if cap is None else judged(str(cap), False))]


SECTION = Section("neighbour_cap", int | None, measure, facts)


def _swapped(line: Line, jump: Jump, cutoff: float) -> dict[int, int]:
    """The numbers k for which an atom's nearest k neighbours differ across the jump, with it."""
    before, after = map(line.build, jump.between)
    centre, other, cells, distance = neighbor_list("ijSd", before, cutoff)
    later = lengths(after.positions[other] - after.positions[centre] + cells @ after.cell.array)
    atoms = {}
    for atom in range(len(before)):
        ranked = later[centre == atom][np.argsort(distance[centre == atom])]
        inside = np.maximum.accumulate(ranked)
        outside = np.minimum.accumulate(ranked[::-1])[::-1]
        for rank in 1 + np.flatnonzero(inside[:-1] > outside[1:] + 1e-9):
            atoms[int(rank)] = atom
    return atoms


def _goes_with_a_neighbour(bench: Bench, line: Line, jump: Jump, cutoff: float, cap: int) -> bool:
    """Whether an atom with `cap` + 1 neighbours shows the jump, but not without the nearest."""
    atom = _swapped(line, jump, cutoff).get(cap)
    if atom is None:
        return False
    centre, other, cells, distance = neighbor_list("ijSd", line.build(jump.between[0]), cutoff)
    nearest = np.flatnonzero(centre == atom)[np.argsort(distance[centre == atom])][: cap + 1]

    def step_with(edges: Array) -> float:
        def cluster(step: float) -> Atoms:
            crystal = line.build(step)
            around = crystal.positions[other[edges]] + cells[edges] @ crystal.cell.array
            return boxed(crystal.numbers[[atom, *other[edges]]], [crystal.positions[atom], *around])

        cut_out = replace(line, name=f"cluster_{atom}_{len(edges)}", build=cluster)
        return step_across(bench, cut_out, jump, "forces")

    return step_with(nearest[1:]) < LEFT * step_with(nearest)
