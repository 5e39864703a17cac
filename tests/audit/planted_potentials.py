"""Kinds of fault from public bug reports, planted in a smooth Morse-like pair potential."""

import numpy as np
from ase.calculators.calculator import Calculator, all_changes
from ase.data import covalent_radii
from ase.neighborlist import neighbor_list
from ase.stress import full_3x3_to_voigt_6_stress

RC = 5.0


class Pair(Calculator):
    implemented_properties = ("energy", "free_energy", "forces", "stress")

    def __init__(self, fault=None):
        super().__init__()
        self.fault, self.memory, self.rng = fault, None, np.random.default_rng(0)

    def edges(self, atoms):
        f, atoms = self.fault, atoms.copy()
        if f == "pbc_ignored" and atoms.cell.rank == 3:
            atoms.pbc = True
        if f == "slab_as_molecule" and not atoms.pbc.all():
            atoms.pbc = False
        i, j, S = neighbor_list("ijS", atoms, RC)
        if f == "stale_list":  # kept while the atoms and their order stay the same
            if self.memory and self.memory[0] == atoms.numbers.tolist():
                i, j, S = self.memory[1]
            self.memory = atoms.numbers.tolist(), (i, j, S)
        D = atoms.positions[j] - atoms.positions[i] + S @ atoms.cell.array
        keep = np.linalg.norm(D, axis=1) < RC
        if f == "no_self_images":
            keep &= i != j
        if f == "no_z_images":
            keep &= S[:, 2] == 0
        if f in ("cap_12", "cap_50"):
            order = np.lexsort((np.linalg.norm(D, axis=1), i))
            rank = np.empty(len(i), int)
            rank[order] = np.arange(len(i)) - np.searchsorted(i[order], i[order])
            keep &= rank < int(f[4:])
        if f == "isolated_crash" and len(set(i.tolist())) < len(atoms):
            raise ValueError("the structure has an isolated atom")
        if f == "single_atom_crash" and len(atoms) == 1:
            raise IndexError("too many indices")
        return i[keep], j[keep], D[keep]

    def reset(self):
        super().reset()
        self.memory = None

    def check_state(self, atoms, tol=None):
        """ASE's own comparison takes longer than the potential does."""
        return [] if self.atoms == atoms else all_changes

    def calculate(self, atoms=None, properties=("energy",), system_changes=all_changes):
        super().calculate(atoms, properties, system_changes)
        f, z, n = self.fault, atoms.numbers, len(atoms)
        i, j, D = self.edges(atoms)
        r, r0 = np.linalg.norm(D, axis=1), covalent_radii[z[i]] + covalent_radii[z[j]]
        x = np.exp(-1.5 * (r - r0))
        u, du = x * x - 2 * x, -3 * x * x + 3 * x
        if f == "unlike_hole":
            g = -200 * np.exp(-((r / 0.4) ** 4)) * (z[i] != z[j])
            u, du = u + g, du - g * 4 * r**3 / 0.4**4
        if f == "unlike_jump":
            u = u + 0.05 * (r < 3.03) * (z[i] != z[j])
        t = 1 - (r / RC) ** 2
        u, du = u * t**3, du * t**3 - u * 6 * t**2 * r / RC**2
        scale = 1.0
        if f == "size_dependent":  # a whole-system feature: the count of atoms scales the bonds
            scale = 1 + 0.3 / n
        if f == "constant":
            scale = 0.0
        pull = 0.5 * scale * (du / r)[:, None] * D
        energy, forces = 0.5 * scale * u.sum() - 3.0 * n, np.zeros((n, 3))
        np.add.at(forces, i, pull)
        np.add.at(forces, j, -pull)
        if f == "not_equivariant":
            energy += 1e-3 * np.sum(t**3 * (D[:, 2] / r) ** 4)
        if f == "no_triplets":  # a block of the network is skipped when no atom has two bonds
            energy += 0.05 * n * (np.bincount(i[r < 3.0], minlength=n).max() >= 2)
        if f == "random":
            energy += self.rng.normal(0, 0.02)
        if f == "periodic_forces" and atoms.pbc.any():
            forces *= 0.5
        if f == "net_torque":  # direct forces with a part that does not turn with the molecule
            forces += 0.2 * (forces.any()) * np.array([0.0, 0.0, 1.0])
        self.results = {"energy": energy, "free_energy": energy, "forces": forces}
        if atoms.cell.rank == 3:
            volume = np.linalg.det(atoms.cell) if f == "left_handed" else atoms.get_volume()
            factor = {"stress_gpa": 160.21766, "stress_sign": -1}.get(f, 1)
            if f == "slab_stress" and not atoms.pbc.all():
                factor = 1 / 18
            self.results["stress"] = factor * full_3x3_to_voigt_6_stress(D.T @ pull) / volume
