"""How a scan's time and memory grow with the length of a trajectory.

python -m benchmarks.trajectories [FOLDER]    # which keeps the trajectories for the next run
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

import ase.io
import numpy as np
from ase import Atoms, units
from ase.build import bulk, molecule
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from ase.md.langevin import Langevin

FRAMES = (100, 1_000, 10_000)


def labelled(atoms: Atoms, energy: float, forces: np.ndarray) -> Atoms:
    copy = atoms.copy()
    copy.calc = SinglePointCalculator(copy, energy=energy, forces=forces)
    return copy


def copper_md() -> Iterator[Atoms]:
    """32 atoms at 300 K, a frame every 5 fs."""
    atoms = bulk("Cu", cubic=True).repeat(2)
    atoms.calc, rng = EMT(), np.random.default_rng(0)
    atoms.rattle(0.08, rng=rng)
    dynamics = Langevin(atoms, 5 * units.fs, temperature_K=300, friction=0.01, fixcm=False, rng=rng)
    while True:
        dynamics.run(1)
        yield labelled(atoms, atoms.get_potential_energy(), atoms.get_forces())


def c60_relaxation() -> Iterator[Atoms]:
    """Steepest descent on springs between first and second neighbours."""
    atoms = molecule("C60")
    rest = atoms.get_all_distances()
    stiffness = np.where(rest < 1.6, 30.0, 4.0) * (rest < 2.6)
    atoms.rattle(0.05, rng=np.random.default_rng(0))
    while True:
        steps = atoms.positions[None] - atoms.positions[:, None]
        distances = np.linalg.norm(steps, axis=2)
        tension = stiffness * (distances - rest)
        forces = (steps * (tension / (distances + np.eye(60)))[..., None]).sum(axis=1)
        yield labelled(atoms, (tension * (distances - rest)).sum() / 4, forces)
        atoms.positions += 0.002 * forces


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else mkdtemp())
    for trajectory in (c60_relaxation, copper_md):
        for frames in FRAMES:
            if not (file := folder / f"{trajectory.__name__}_{frames}.xyz").exists():
                ase.io.write(file, islice(trajectory(), frames))
            command = [sys.executable, "-m", "app", "scan", file, "--cutoff", "4", "--jobs", "1"]
            _, status, used = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            if status:
                raise SystemExit(f"The scan of {file} failed.")
            seconds, memory = used.ru_utime + used.ru_stime, used.ru_maxrss / 1024
            print(f"{file.stem:<24}{seconds:6.1f} CPU s {memory:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
