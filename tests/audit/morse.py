"""A sound Morse potential for copper, and faults that simulations meet, one at a time."""

import numpy as np
from ase.calculators.calculator import Calculator, all_changes
from ase.stress import full_3x3_to_voigt_6_stress
from vesin import NeighborList

CUTOFF = 4.5


def morse(r):
    return 0.343 * (np.exp(-2.72 * (r - 2.87)) - 2 * np.exp(-1.36 * (r - 2.87)))


class Morse(Calculator):
    implemented_properties = ("energy", "free_energy", "forces", "stress")

    def __init__(self, kink=False, wiggle=0.0, soft=1.0, direct=0.0, aniso=0.0):
        super().__init__()
        self.kink = kink  # shifted and not smoothed, so the force jumps at the cutoff
        self.wiggle = wiggle
        self.soft = soft
        self.direct = direct  # forces that are equivariant and balanced, but no gradient
        self.metric = np.array([1, 1, 1 + aniso])

    def check_state(self, atoms, tol=None):
        """ASE's own comparison takes longer than the potential does."""
        if self.atoms == atoms:
            return []
        return all_changes

    def pair(self, r):
        if self.kink:
            return morse(r) - morse(CUTOFF)
        envelope = (1 - (r / CUTOFF) ** 6) ** 3
        return self.soft * (morse(r) + self.wiggle * np.sin(12 * r)) * envelope

    def extra(self, atoms, centres, vectors):
        """A further energy, and the pull on each edge that it gives."""
        return 0.0, 0.0

    def calculate(self, atoms=None, properties=None, system_changes=all_changes):
        super().calculate(atoms)
        finder = NeighborList(cutoff=CUTOFF, full_list=True, n_threads=1)
        i, j, vectors = finder.compute(atoms.positions, atoms.cell.complete()[:], atoms.pbc, "ijD")
        i = i.astype(int)
        j = j.astype(int)
        r = np.sqrt((vectors**2 * self.metric).sum(1))
        pulls = (self.pair(r + 1e-30j).imag / 1e-30 / r / 2)[:, None] * vectors * self.metric
        density = np.bincount(i, (1 - r / CUTOFF) ** 3, len(atoms))
        pulls *= 1 + self.direct * np.tanh(3 * (density[i] + density[j]) - 2)[:, None]
        energy, more = self.extra(atoms, i, vectors)
        energy += self.pair(r).sum() / 2
        pulls += more
        forces = np.zeros((len(atoms), 3))
        np.add.at(forces, i, pulls)
        np.add.at(forces, j, -pulls)
        self.results = {"energy": energy, "free_energy": energy, "forces": forces}
        if atoms.cell.rank == 3:
            virial = full_3x3_to_voigt_6_stress(vectors.T @ pulls)
            self.results["stress"] = virial / atoms.get_volume()


class SortsItsBonds(Morse):
    """It weighs an atom's bonds by their rank in length, and keeps all of them."""

    def extra(self, atoms, centres, vectors):
        r = np.linalg.norm(vectors, axis=1)
        order = np.lexsort((r, centres))
        rank = np.empty(len(r))
        rank[order] = np.arange(len(r)) - np.searchsorted(centres[order], centres[order])
        weights = 0.3 / (1 + rank // 2 + (rank > 0))
        left = 1 - r / CUTOFF
        pulls = (-3 * weights * left**2 / CUTOFF / r)[:, None] * vectors
        return (weights * left**3).sum(), pulls


class WrongStress(Morse):
    def calculate(self, *arguments):
        super().calculate(*arguments)
        if "stress" in self.results:
            self.results["stress"] = 1.3 * self.results["stress"]


class SpoiledByACrash(Morse):
    is_spoiled = False

    def calculate(self, atoms, *arguments):
        self.is_spoiled |= len(atoms) == 1 and not atoms.pbc.any()
        if self.is_spoiled:
            raise RuntimeError("lost atoms")
        super().calculate(atoms, *arguments)


class CrystalsAlone(Morse):
    def calculate(self, atoms, *arguments):
        if not atoms.pbc.all():
            raise ZeroDivisionError("no bond order")
        super().calculate(atoms, *arguments)
