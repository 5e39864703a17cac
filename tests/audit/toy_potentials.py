"""A smooth pair potential, and the same with one fault at a time."""

import ctypes
import os

import numpy as np
from ase.calculators.calculator import Calculator, all_changes
from vesin import NeighborList


class Smooth(Calculator):
    implemented_properties = ("energy", "forces")

    def __init__(self, cutoff=4.5):
        super().__init__()
        self.cutoff = cutoff

    def check_state(self, atoms, tol=None):
        """ASE's own comparison takes longer than the potential does."""
        if self.atoms == atoms:
            return []
        return all_changes

    def calculate(self, atoms, properties, system_changes):
        super().calculate(atoms, properties, system_changes)
        centre, vectors = self.neighbours(atoms)
        # A complex step gives the exact derivative.
        pulls = [self.pair(vectors + 1e-20j * axis).imag * 1e20 for axis in np.eye(3)]
        forces = np.stack([np.bincount(centre, pull, len(atoms)) for pull in pulls], axis=1)
        self.results = self.finish(atoms, self.pair(vectors).sum() / 2, forces)

    def neighbours(self, atoms):
        if atoms.pbc.any():
            finder = NeighborList(cutoff=self.cutoff, full_list=True, n_threads=1)
            centre, vectors = finder.compute(atoms.positions, atoms.cell.array, atoms.pbc, "iD")
            return centre.astype(int), vectors
        table = atoms.get_all_distances()
        centre, neighbour = np.nonzero((table > 0) & (table < self.cutoff))
        return centre, atoms.positions[neighbour] - atoms.positions[centre]

    def pair(self, vectors):
        r = np.sqrt((vectors**2).sum(axis=1))
        return self.well(r) * self.envelope(r)

    def well(self, r):
        return 3 * (np.exp(-3 * (r - 1.3)) - 2 * np.exp(-1.5 * (r - 1.3)))

    def envelope(self, r):
        return (1 - (r / self.cutoff) ** 2) ** 3

    def finish(self, atoms, energy, forces):
        return {"energy": energy, "forces": forces}


class InFloat32(Smooth):
    def finish(self, atoms, energy, forces):
        return {"energy": np.float32(energy - 600 * len(atoms)), "forces": np.float32(forces)}


class HardCutoff(Smooth):
    def envelope(self, r):
        return 1


class ScaledForces(Smooth):
    def finish(self, atoms, energy, forces):
        return {"energy": energy, "forces": 1.01 * forces}


class FavoursAnAxis(Smooth):
    def pair(self, vectors):
        return super().pair(vectors) * (1 + 1e-3 * vectors[:, 0] ** 2)


class GrowsWithTheSquare(Smooth):
    def finish(self, atoms, energy, forces):
        return {"energy": energy + 1e-4 * len(atoms) ** 2, "forces": forces}


class HasAHole(Smooth):
    def well(self, r):
        return super().well(r) - 500 * np.exp(-((r / 0.3) ** 2))


class HasNoWall(Smooth):
    def well(self, r):
        return -3 * np.exp(-((r - 1.3) ** 2))


class WithoutNitrogen(Smooth):
    def finish(self, atoms, energy, forces):
        print("a banner on standard output")
        if 7 in atoms.numbers:
            raise KeyError("N")
        return super().finish(atoms, energy, forces)


class NaNUpClose(Smooth):
    def well(self, r):
        return np.where(r.real < 0.55, np.nan, super().well(r))


class Smeared(Smooth):
    def finish(self, atoms, energy, forces):
        return {"energy": 1.07 * energy, "free_energy": energy, "forces": forces}


class FailsNowAndThen(Smooth):
    def __init__(self, every, error=RuntimeError):
        super().__init__()
        self.every = every
        self.error = error
        self.calls = 0

    def finish(self, atoms, energy, forces):
        self.calls += 1
        if self.calls % self.every == 0:
            raise self.error(0)
        return super().finish(atoms, energy, forces)


class PrintsFromC(Smooth):
    def finish(self, atoms, energy, forces):
        os.write(1, b"scf\n")
        ctypes.CDLL(None).printf(b"buffered until the process ends\n")
        return super().finish(atoms, energy, forces)
