"""The molecules and crystals on which the checks run: ours, and the user's own."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from ase import Atoms
from ase.build import bulk
from ase.collections import g2
from ase.data import chemical_symbols, covalent_radii, reference_states

from app.audit.potential.species import Species, bond_length, boxed, rounded
from app.errors import InputError
from app.files.hints import Hints
from app.files.reading import is_path, read_frames

SKEW = np.array([(1.0, 0.0, 0.0), (0.12, 1.05, 0.0), (0.08, 0.15, 0.96)])
MOST_STRUCTURES, MOST_ATOMS = 8, 500
LEAST_RADIUS = 1.05  # Å; a close-packed crystal of smaller atoms would be crushed
HYDRIDES = ("C2H6", "H2O", "NH3", "SiH4", "PH3", "SH2")
LATTICES = ("fcc", "bcc", "hcp", "diamond")
MOST_AT_REST = 4


def own_structures(source: Any, elements: Any = None) -> tuple[list[Atoms], list[str]]:
    """Up to `MOST_STRUCTURES`, evenly spaced, with a note on any that are left out.

    `elements` name the atom types of a file that has only numbers for them.
    """
    items = source if isinstance(source, list) and not is_path(source) else [source]
    frames = [frame for item in items for frame in read_frames(item, Hints.of(elements=elements))]
    if not frames or not all(frame.graph.has_positions for frame in frames):
        raise InputError("structures needs molecules or crystals, with their positions.")
    small = [(n, frame) for n, frame in enumerate(frames) if len(frame.graph) <= MOST_ATOMS]
    if not small:
        raise InputError(f"Every structure has more than {MOST_ATOMS} atoms, the audit's limit.")
    chosen, found = small[:: ceil(len(small) / MOST_STRUCTURES)], []
    for _, frame in chosen:
        graph = frame.graph
        atoms = boxed(graph.z, graph.pos)
        if graph.periodic:
            cell = Atoms(cell=np.pad(graph.lattice, ((0, 3 - len(graph.lattice)), (0, 0)))).cell
            atoms = Atoms(graph.z, graph.pos, cell=cell.complete(), pbc=cell.mask())
            atoms.center(vacuum=8, axis=np.flatnonzero(~atoms.pbc).tolist())
        found.append(rounded(atoms))
    numbers = ", ".join(str(number) for number, _ in chosen)
    note = f"own_0, own_1, … are frames {numbers} of {len(frames):,}, and no others were tried."
    return found, [note] if len(chosen) < len(frames) else []


def own(species: Species, periodic: bool) -> dict[str, Atoms]:
    return {f"own_{n}": one for n, one in enumerate(species.own) if one.pbc.any() == periodic}


def triclinic(species: Species) -> Atoms:
    """Shaken close packing in a skewed cell, with every element and no symmetry."""
    size = 4 * ceil(len(species.numbers) / 4)
    z = np.resize(sorted(species.numbers, key=lambda one: -covalent_radii[one]), size)
    radius = max(LEAST_RADIUS, covalent_radii[z].mean(), 0.85 * covalent_radii[z].max())
    atoms = bulk("X", "fcc", a=8**0.5 * radius, cubic=True).repeat((size // 4, 1, 1))
    atoms.numbers = z
    atoms.set_cell(atoms.cell.array @ SKEW, scale_atoms=True)
    atoms.rattle(0.08, seed=0)
    return rounded(atoms)


def crystals(species: Species) -> dict[str, Atoms]:
    return {"triclinic": triclinic(species), **own(species, periodic=True)}


def at_rest(species: Species) -> dict[str, Atoms]:
    """Real structures near equilibrium, by name: the user's own, or else those of the elements."""
    theirs = {f"own_{n}": atoms for n, atoms in enumerate(species.own) if len(atoms) > 1}
    if theirs:
        return dict(list(theirs.items())[:MOST_AT_REST])
    structures = {}
    for name in HYDRIDES:
        molecule = g2[name]
        if set(molecule.numbers) <= set(species.numbers):
            structures[name] = boxed(molecule.numbers, molecule.positions)
    structures = dict(list(structures.items())[: MOST_AT_REST // 2])
    for z in sorted(species.numbers, key=lambda z: z != species.parts[6]):
        if lattice_of(z) in LATTICES:
            symbol = chemical_symbols[z]
            cell = bulk(symbol)
            eight_atoms = cell.repeat(2 if len(cell) == 1 else (2, 2, 1))
            structures[f"{lattice_of(z)}-{symbol}"] = rounded(eight_atoms)
    if not structures:
        z = species.parts[6]
        structures[f"fcc-{chemical_symbols[z]}"] = rounded(simplest_crystal(z, z).repeat(2))
    return dict(list(structures.items())[:MOST_AT_REST])


def lattice_of(z: int) -> str | None:
    """Of the element's crystal, as ASE names it. None also if the cell needs a basis of its own."""
    state = reference_states[z] or {}
    return None if "basis" in state else state.get("symmetry")


def simplest_crystal(first: int, second: int) -> Atoms:
    """fcc for one element and rock salt for two, at about their bond length."""
    if first == second:
        return bulk(chemical_symbols[first], "fcc", a=2**0.5 * max(bond_length(first, first), 2.4))
    formula = chemical_symbols[first] + chemical_symbols[second]
    return bulk(formula, "rocksalt", a=2 * max(bond_length(first, second), 1.9))


def rewritten(atoms: Atoms, cell: Any = None, pbc: Sequence[bool] | bool | None = None) -> Atoms:
    """The same atoms with another cell, or with other periodic directions."""
    cell, pbc = atoms.cell if cell is None else cell, atoms.pbc if pbc is None else pbc
    return rounded(Atoms(atoms.numbers, atoms.positions, cell=cell, pbc=pbc))
