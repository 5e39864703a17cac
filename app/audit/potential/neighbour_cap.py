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

from app.audit.card import Card, Fact
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.findings import EXTREME, VISITED, ProbeFinding
from app.audit.potential.lines import Jump, ProbeLine, jumps, step_across
from app.audit.potential.section import PotentialSection
from app.audit.potential.specimens import random_direction, triclinic
from app.audit.potential.structures import boxed, moved, strained
from app.geometry.graph import Array, lengths
from app.report.blocks import Finding, Kind, judged
from app.report.wording import listed

NEIGHBOURS = 130  # within the cutoff of the dense crystal; more than the usual caps
MOST_COMPRESSION = 0.3  # of the lengths, even if that gives fewer neighbours
SQUEEZE = np.array([1.2, 1.05, 0.79])  # it closes the gaps between the shells of neighbours
STEPS = np.arange(40) * 0.02  # Å
TRIES = 10  # places at which a jump is looked for
ENOUGH_JUMPS = 6
LEAST_VOTES = 2  # jumps at which one rank swaps; at a single one many do by chance
REMAINDER = 0.01  # of a jump, which may be left of one that counts as gone


def measure(setup: AuditSetup, earlier: Card) -> tuple[int | None, list[Finding]]:
    """The number of neighbours that it keeps. None where no cap shows."""
    cutoff = earlier["reach"].cutoff
    if cutoff is None or setup.potential.calculator is None:
        return None, []
    crystal = triclinic(setup.species)
    usual_neighbours = 4 / 3 * np.pi * cutoff**3 * len(crystal) / crystal.get_volume()
    line = _dense_line(crystal, usual_neighbours)
    force_jumps = list(islice(jumps(setup, line, "forces", TRIES), ENOUGH_JUMPS))

    votes: Counter[int] = Counter()
    for jump in force_jumps:
        votes.update(_swapped_ranks(line, jump, cutoff).keys())
    most_votes = max(votes.values(), default=0)
    if most_votes < LEAST_VOTES:
        return None, []
    candidates = sorted(rank for rank in votes if votes[rank] == most_votes)
    cap = candidates[0]
    if not any(_goes_with_a_neighbour(setup, line, jump, cutoff, cap) for jump in force_jumps):
        return None, []

    count = listed([str(rank) for rank in candidates], "or")
    largest = max(force_jumps, key=lambda jump: jump.size)
    text = (
        f"It keeps only the nearest {count} neighbours of an atom. Where the last two change "
        f"places, its forces jump by up to {largest.size:.2g} eV/Å. A solid of these elements has "
        f"about {usual_neighbours:.0f} within the cutoff."
    )
    region = VISITED
    if cap >= usual_neighbours:
        region = EXTREME
        text += " It takes compression to get there."
    finding = ProbeFinding(
        "neighbour_cap", Kind.WARNING, text, largest.probes, shows="forces", region=region
    )
    return cap, [finding]


def facts(cap: int | None) -> list[Fact]:
    if cap is None:
        return [("Cap on neighbours", "none seen")]
    return [("Cap on neighbours", judged(str(cap), False))]


SECTION = PotentialSection("neighbour_cap", int | None, measure, facts, needs=("reach",))


def _dense_line(crystal: Atoms, usual_neighbours: float) -> ProbeLine:
    """The crystal, compressed towards `NEIGHBOURS`, as all its atoms move in random directions."""
    scale = np.clip((usual_neighbours / NEIGHBOURS) ** (1 / 3), 1 - MOST_COMPRESSION, 1)
    dense = strained(crystal, np.diag(scale * SQUEEZE - 1))
    direction = random_direction(dense)

    def shaken(step: float) -> Atoms:
        return moved(dense, dense.positions + (step - STEPS.mean()) * direction)

    return ProbeLine("dense", shaken, STEPS, digits=2)


def _swapped_ranks(line: ProbeLine, jump: Jump, cutoff: float) -> dict[int, int]:
    """Each k for which an atom's nearest k neighbours change across the jump, with that atom."""
    before, after = map(line.build, jump.between)
    centres, neighbours, shifts, distances_before = neighbor_list("ijSd", before, cutoff)
    vectors = after.positions[neighbours] - after.positions[centres] + shifts @ after.cell.array
    distances_after = lengths(vectors)
    atom_by_rank = {}
    for atom in range(len(before)):
        its_edges = centres == atom
        in_old_order = distances_after[its_edges][np.argsort(distances_before[its_edges])]
        farthest_up_to = np.maximum.accumulate(in_old_order)
        nearest_from = np.minimum.accumulate(in_old_order[::-1])[::-1]
        is_overtaken = farthest_up_to[:-1] > nearest_from[1:] + 1e-9
        for index in np.flatnonzero(is_overtaken).tolist():
            atom_by_rank[index + 1] = atom
    return atom_by_rank


def _goes_with_a_neighbour(
    setup: AuditSetup, line: ProbeLine, jump: Jump, cutoff: float, cap: int
) -> bool:
    """Whether an atom with `cap` + 1 neighbours shows the jump, but not without the nearest."""
    atom = _swapped_ranks(line, jump, cutoff).get(cap)
    if atom is None:
        return False
    before = line.build(jump.between[0])
    centres, neighbours, shifts, distances = neighbor_list("ijSd", before, cutoff)
    its_edges = np.flatnonzero(centres == atom)
    nearest_edges = its_edges[np.argsort(distances[its_edges])][: cap + 1]

    def jump_in_cluster(edges: Array) -> float:
        def cluster(step: float) -> Atoms:
            crystal = line.build(step)
            shell = crystal.positions[neighbours[edges]] + shifts[edges] @ crystal.cell.array
            numbers = crystal.numbers[[atom, *neighbours[edges]]]
            return boxed(numbers, [crystal.positions[atom], *shell])

        cut_out = replace(line, name=f"cluster_{atom}_{len(edges)}", build=cluster)
        return step_across(setup, cut_out, jump, "forces")

    within_the_cap = jump_in_cluster(nearest_edges[1:])
    above_the_cap = jump_in_cluster(nearest_edges)
    return within_the_cap < REMAINDER * above_the_cap
