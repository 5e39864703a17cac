"""Kinds of fault from public bug reports, planted in a smooth Morse-like pair potential."""

import numpy as np
from ase.calculators.calculator import Calculator, all_changes
from ase.data import covalent_radii
from ase.neighborlist import neighbor_list
from ase.stress import full_3x3_to_voigt_6_stress

CUTOFF = 5.0  # Å
CAPS = {"cap_12": 12, "cap_50": 50}
STRESS_FACTORS = {"stress_gpa": 160.21766, "stress_sign": -1}


class Pair(Calculator):
    """Sound, unless `fault` names one of the bugs below."""

    implemented_properties = ("energy", "free_energy", "forces", "stress")

    def __init__(self, fault=None):
        super().__init__()
        self.fault = fault
        self.last_numbers = None
        self.last_list = None
        self.rng = np.random.default_rng(0)

    def reset(self):
        super().reset()
        self.last_numbers = None

    def check_state(self, atoms, tol=None):
        """ASE's own comparison takes longer than the potential does."""
        if self.atoms == atoms:
            return []
        return all_changes

    def edges(self, atoms):
        """The centre, the neighbour and the vector of each edge."""
        fault = self.fault
        atoms = atoms.copy()
        if fault == "pbc_ignored" and atoms.cell.rank == 3:
            atoms.pbc = True
        if fault == "slab_as_molecule" and not atoms.pbc.all():
            atoms.pbc = False
        is_stale = fault == "stale_list" and self.last_numbers == atoms.numbers.tolist()
        if not is_stale:
            self.last_numbers = atoms.numbers.tolist()
            self.last_list = neighbor_list("ijS", atoms, CUTOFF)
        i, j, shifts = self.last_list
        vectors = atoms.positions[j] - atoms.positions[i] + shifts @ atoms.cell.array
        distances = np.linalg.norm(vectors, axis=1)

        keep = distances < CUTOFF
        if fault == "no_self_images":
            keep &= i != j
        if fault == "no_z_images":
            keep &= shifts[:, 2] == 0
        if fault in CAPS:
            order = np.lexsort((distances, i))
            rank = np.empty(len(i), int)
            rank[order] = np.arange(len(i)) - np.searchsorted(i[order], i[order])
            keep &= rank < CAPS[fault]
        if fault == "isolated_crash" and len(set(i.tolist())) < len(atoms):
            raise ValueError("the structure has an isolated atom")
        if fault == "single_atom_crash" and len(atoms) == 1:
            raise IndexError("too many indices")
        return i[keep], j[keep], vectors[keep]

    def bond(self, r, first, second):
        """The energy of bonds between these elements before the envelope, and its derivative."""
        x = np.exp(-1.5 * (r - (covalent_radii[first] + covalent_radii[second])))
        energy = x * x - 2 * x
        slope = -3 * x * x + 3 * x
        is_unlike = first != second
        if self.fault == "unlike_hole":
            hole = -200 * np.exp(-((r / 0.4) ** 4)) * is_unlike
            energy += hole
            slope -= hole * 4 * r**3 / 0.4**4
        if self.fault == "unlike_jump":
            energy += 0.05 * (r < 3.03) * is_unlike
        return energy, slope

    def calculate(self, atoms=None, properties=("energy",), system_changes=all_changes):
        super().calculate(atoms, properties, system_changes)
        fault = self.fault
        size = len(atoms)
        i, j, vectors = self.edges(atoms)
        r = np.linalg.norm(vectors, axis=1)
        bare, bare_slope = self.bond(r, atoms.numbers[i], atoms.numbers[j])
        fade = 1 - (r / CUTOFF) ** 2  # the envelope is its cube
        bonds = bare * fade**3
        slopes = bare_slope * fade**3 - bare * 6 * fade**2 * r / CUTOFF**2

        scale = 1.0
        if fault == "size_dependent":  # a whole-system feature: the count of atoms scales the bonds
            scale = 1 + 0.3 / size
        if fault == "constant":
            scale = 0.0
        energy = 0.5 * scale * bonds.sum() - 3.0 * size
        pulls = 0.5 * scale * (slopes / r)[:, None] * vectors
        forces = np.zeros((size, 3))
        np.add.at(forces, i, pulls)
        np.add.at(forces, j, -pulls)

        if fault == "not_equivariant":
            energy += 1e-3 * np.sum(fade**3 * (vectors[:, 2] / r) ** 4)
        if fault == "no_triplets" and np.bincount(i[r < 3.0], minlength=size).max() >= 2:
            energy += 0.05 * size  # a block of the network that is skipped without a triplet
        if fault == "random":
            energy += self.rng.normal(0, 0.02)
        if fault == "periodic_forces" and atoms.pbc.any():
            forces *= 0.5
        if fault == "net_torque" and forces.any():
            forces[:, 2] += 0.2  # direct forces, with a part that does not rotate with the molecule
        self.results = {"energy": energy, "free_energy": energy, "forces": forces}
        if atoms.cell.rank == 3:
            self.results["stress"] = self.stress_from(atoms, vectors.T @ pulls)

    def stress_from(self, atoms, virial):
        volume = atoms.get_volume()
        if self.fault == "left_handed":
            volume = np.linalg.det(atoms.cell)
        factor = STRESS_FACTORS.get(self.fault, 1)
        if self.fault == "slab_stress" and not atoms.pbc.all():
            factor = 1 / 18
        return factor * full_3x3_to_voigt_6_stress(virial) / volume
