"""The lines along which `smoothness.py` looks for jumps, each under its name in a finding."""

from dataclasses import replace
from functools import partial

import numpy as np
from ase import Atoms
from ase.data import chemical_symbols

from app.audit.potential import dimers
from app.audit.potential.lines import ProbeLine
from app.audit.potential.species import Species
from app.audit.potential.specimens import first_molecule, simplest_crystal, user_crystals
from app.audit.potential.structures import boxed, uniformly_strained
from app.families.shapes import circle

STRAINS = np.arange(-8, 14) * 0.025 + 0.0013  # off the round numbers, where cutoffs lie
USER_STRAINS = np.arange(-7, 8) * 0.015 + 0.0013
THIRD_ATOM_DISTANCES = np.arange(12, 72) * 0.1 + dimers.OFFSET  # Å
# Å by which one bond is longer than the other. No halving of these lands on the tie itself.
BOND_DIFFERENCES = (np.arange(12) - 5.3) * 0.004
CROSSING_ANGLES = (55, 120)  # degrees; at the first, the bonds are their triangle's longest sides
SPECTATOR_DISTANCE = 40  # Å

Lines = dict[str, ProbeLine]


def parting_dimers(species: Species) -> Lines:
    """Two atoms of every two elements, over their distance."""
    lines = {}
    for pair, numbers in species.pairs.items():
        lines[dimers.formula(pair)] = dimers.dimer_line(pair, numbers)
    return lines


def arriving_atom(species: Species) -> Lines:
    """Two bonded atoms, over the distance of a third."""
    z = species.backbone

    def trimer(distance: float) -> Atoms:
        third = distance * np.array([0.6, 0, 0.8])
        return boxed([z, z, z], [(0, 0, -species.bond_length(z, z)), (0, 0, 0), third])

    line = ProbeLine("trimer", trimer, THIRD_ATOM_DISTANCES, digits=1, offset=dimers.OFFSET)
    return {"three atoms": line}


def crossing_bonds(species: Species) -> Lines:
    """A backbone atom between another and one of each element, as the two bonds cross in length."""
    centre = species.backbone
    lines = {}
    for end in species.numbers:
        symbols = "-".join(chemical_symbols[z] for z in (centre, centre, end))
        for angle in CROSSING_ANGLES:
            build = partial(_bent_trimer, species, centre, end, angle)
            line = ProbeLine(f"crossing_{symbols}_{angle}", build, BOND_DIFFERENCES, digits=4)
            lines[f"{symbols} at {angle}°"] = line
    return lines


def strained_crystals(species: Species) -> Lines:
    """The simplest crystal of every two elements, and the user's, under uniform strain."""
    lines = {}
    for pair, (first, second) in species.pairs.items():
        crystal = simplest_crystal(species, first, second)
        lattice = "rock-salt"
        if first == second:
            lattice = "fcc"
        lattice_constant = 2 * crystal.cell[0, 1]
        name = f"{lattice} {pair.replace('-', '')} (a = {lattice_constant:.2f} Å)"
        build = partial(uniformly_strained, crystal)
        lines[name] = ProbeLine(f"strain_{pair}", build, STRAINS, digits=4)
    for name, crystal in user_crystals(species).items():
        build = partial(uniformly_strained, crystal)
        lines[name] = ProbeLine(f"strain_{name}", build, USER_STRAINS, digits=4)
    return lines


def with_spectator(line: ProbeLine, species: Species) -> ProbeLine:
    """The same line, with a molecule far away in each of its structures."""
    spectator = first_molecule(species)
    far_away = spectator.positions + np.array([0, SPECTATOR_DISTANCE, 0])

    def build(coordinate: float) -> Atoms:
        atoms = line.build(coordinate)
        return boxed([*atoms.numbers, *spectator.numbers], np.vstack([atoms.positions, far_away]))

    return replace(line, name=f"{line.name}_in_company", build=build)


def _bent_trimer(
    species: Species, centre: int, end: int, angle: float, bond_difference: float
) -> Atoms:
    length = max(species.bond_length(centre, centre), species.bond_length(centre, end))
    first_direction, second_direction = circle([0, angle])
    first_bond = length * first_direction
    second_bond = (length + bond_difference) * second_direction
    return boxed([centre, centre, end], [(0, 0, 0), first_bond, second_bond])
