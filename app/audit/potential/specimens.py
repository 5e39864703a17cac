"""The molecules and crystals from which the sections make their probes."""

from itertools import islice
from math import ceil

import numpy as np
from ase import Atoms
from ase.build import bulk
from ase.collections import g2
from ase.data import chemical_symbols, covalent_radii, reference_states

from app.audit.potential.species import Species
from app.audit.potential.structures import boxed, rounded
from app.geometry.graph import Array, Graph, lengths
from app.subjects.potential import Probes

MOLECULES = ("C3H6_Cs", "CH3CH2OH", "CH3CONH2")  # so that one unsupported element leaves others
DISTORTION = 0.06  # Å in each direction; it removes all symmetry, and gives sizeable forces
SKEW = np.array([(1.0, 0.0, 0.0), (0.12, 1.05, 0.0), (0.08, 0.15, 0.96)])
LEAST_RADIUS = 1.05  # Å; a close-packed crystal of smaller atoms would be crushed
SHORTEST_FCC_BOND = 2.4  # Å; for the same reason
SHORTEST_ROCK_SALT_BOND = 1.9  # Å
HYDRIDES = ("C2H6", "H2O", "NH3", "SiH4", "PH3", "SH2")
LATTICES = ("fcc", "bcc", "hcp", "diamond")
MOST_NEAR_EQUILIBRIUM = 4  # structures, of which half may be hydrides


def distorted_molecules(species: Species) -> Probes:
    """Three small molecules with no symmetry, under the names of their probes."""
    rng = np.random.default_rng(0)
    molecules = {}
    for number, formula in enumerate(MOLECULES):
        molecule = g2[formula]
        positions = molecule.positions + rng.normal(0, DISTORTION, (len(molecule), 3))
        molecules[molecule_name(number)] = species.atoms(Graph(molecule.numbers, positions))
    return molecules


def molecule_name(number: int) -> str:
    """A distorted molecule is the first point of a line along which the noise is measured."""
    return f"noise_{number}_0"


FIRST_MOLECULE = molecule_name(0)


def first_molecule(species: Species) -> Atoms:
    """The distorted molecule that serves wherever any molecule will do."""
    return distorted_molecules(species)[FIRST_MOLECULE]


def random_direction(atoms: Atoms) -> Array:
    """A displacement `[atoms, 3]`, the same on every call, whose longest vector is 1 Å."""
    displacement = np.random.default_rng(1).normal(size=(len(atoms), 3))
    return displacement / lengths(displacement).max()


def user_molecules(species: Species) -> Probes:
    """The user's structures that are periodic in no direction."""
    return {name: atoms for name, atoms in _of_the_user(species).items() if not atoms.pbc.any()}


def user_crystals(species: Species) -> Probes:
    """The user's structures that are periodic in some direction."""
    return {name: atoms for name, atoms in _of_the_user(species).items() if atoms.pbc.any()}


def crystals(species: Species) -> Probes:
    """Our triclinic crystal, and those of the user."""
    return {"triclinic": triclinic(species)} | user_crystals(species)


def triclinic(species: Species) -> Atoms:
    """Shaken close packing in a skewed cell, with every element and no symmetry."""
    cubic_cells = ceil(len(species.numbers) / 4)  # each holds four atoms
    largest_first = sorted(species.numbers, key=lambda z: -covalent_radii[z])
    numbers = np.resize(largest_first, 4 * cubic_cells)
    radii = species.radii[numbers]
    radius = max(LEAST_RADIUS, radii.mean(), 0.85 * radii.max())
    atoms = bulk("X", "fcc", a=8**0.5 * radius, cubic=True).repeat((cubic_cells, 1, 1))
    atoms.numbers = numbers
    atoms.set_cell(atoms.cell.array @ SKEW, scale_atoms=True)
    atoms.rattle(0.08, seed=0)
    return rounded(atoms)


def simplest_crystal(species: Species, first: int, second: int) -> Atoms:
    """fcc for one element and rock salt for two, at about their bond length."""
    length = species.bond_length(first, second)
    if first == second:
        return bulk(chemical_symbols[first], "fcc", a=2**0.5 * max(length, SHORTEST_FCC_BOND))
    formula = chemical_symbols[first] + chemical_symbols[second]
    return bulk(formula, "rocksalt", a=2 * max(length, SHORTEST_ROCK_SALT_BOND))


def near_equilibrium(species: Species) -> Probes:
    """A few real structures: the user's own, or else hydrides and the elements' crystals."""
    structures = {name: atoms for name, atoms in _of_the_user(species).items() if len(atoms) > 1}
    if not structures:
        hydrides = _first(_hydrides(species), MOST_NEAR_EQUILIBRIUM // 2)
        structures = hydrides | _elemental_crystals(species)
    if not structures:
        crystal = simplest_crystal(species, species.backbone, species.backbone)
        structures = {f"fcc-{chemical_symbols[species.backbone]}": rounded(crystal.repeat(2))}
    return _first(structures, MOST_NEAR_EQUILIBRIUM)


def lattice_of(z: int) -> str | None:
    """The lattice of an element's crystal, as ASE names it. None if it needs a basis of its own."""
    state = reference_states[z] or {}
    if "basis" in state:
        return None
    return state.get("symmetry")


def _of_the_user(species: Species) -> Probes:
    return {f"own_{number}": atoms for number, atoms in enumerate(species.user_structures)}


def _hydrides(species: Species) -> Probes:
    hydrides = {}
    for formula in HYDRIDES:
        molecule = g2[formula]
        if set(molecule.numbers) <= set(species.numbers):
            hydrides[formula] = boxed(molecule.numbers, molecule.positions)
    return hydrides


def _elemental_crystals(species: Species) -> Probes:
    """With eight atoms each."""
    backbone_first = sorted(species.numbers, key=lambda z: z != species.backbone)
    structures = {}
    for z in backbone_first:
        lattice = lattice_of(z)
        if lattice not in LATTICES:
            continue
        primitive = bulk(chemical_symbols[z])
        layers = 2 // len(primitive)  # it has one atom or two
        supercell = primitive.repeat((2, 2, layers))
        structures[f"{lattice}-{chemical_symbols[z]}"] = rounded(supercell)
    return structures


def _first(structures: Probes, count: int) -> Probes:
    return dict(islice(structures.items(), count))
