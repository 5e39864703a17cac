"""A fitted checkpoint as an ASE calculator."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from ase import Atoms
from ase.calculators.calculator import Calculator, all_changes
from ase.data import chemical_symbols
from ase.stress import full_3x3_to_voigt_6_stress

from app.errors import InputError
from app.geometry.graph import Graph
from app.geometry.neighbours import connect
from app.subjects.batching import to_batch
from app.subjects.checkpoints import read_checkpoint, stored_model
from app.subjects.energy import EnergyModel
from app.subjects.trained import load_weights

SETTINGS = ("cutoff", "scale", "neighbours", "reference")


class FittedCalculator(Calculator):
    implemented_properties = ("energy", "free_energy", "forces", "stress")

    def __init__(self, model: EnergyModel) -> None:
        super().__init__()
        self.model = model.eval()
        self.fitted_elements = [chemical_symbols[z] for z in sorted(model.reference)]

    def calculate(
        self, atoms: Atoms | None = None, properties: Any = None, system_changes: Any = all_changes
    ) -> None:
        super().calculate(atoms, properties, system_changes)
        atoms, model = self.atoms, self.model
        if unknown := sorted(set(atoms.symbols) - set(self.fitted_elements)):
            known = ", ".join(self.fitted_elements)
            raise InputError(f"The model was fitted to {known}, and knows no {unknown[0]}.")
        graph = Graph.from_arrays(atoms.numbers, atoms.positions, lattice=atoms.cell[atoms.pbc])
        batch = to_batch([connect(graph, model.cutoff)], model.head.dtype)
        found = model(batch, stress=bool(atoms.cell.rank == 3))
        energy = found.energy.item() + sum(model.reference[z] for z in atoms.numbers.tolist())
        self.results = {
            "energy": energy,
            "free_energy": energy,
            "forces": np.array(found.forces.tolist()),
        }
        if found.virial is not None:
            stress = found.virial[0].numpy() / atoms.get_volume()
            self.results["stress"] = full_3x3_to_voigt_6_stress(stress)


def calculator(path: str | Path, target: str | type | None = None) -> FittedCalculator:
    """Load a fit of energies for relaxations and molecular dynamics. It runs in float64.

    Args:
        path: A checkpoint of a run with `data=labelled`.
        target: For a network that is not built in, its class or `"my_net.py:MyNet"`. A checkpoint
            cannot run such code by itself.

    Returns:
        An ASE calculator with energy, forces and stress::

            atoms.calc = calculator("lightning_logs/version_0/checkpoints/last.ckpt")
    """
    return read_calculator(Path(path), target, "calculator.target")


def read_calculator(path: Path, target: str | type | None, key: str) -> FittedCalculator:
    """As `calculator`, for a command line that takes `target` under `key`."""
    checkpoint = read_checkpoint(path.expanduser())
    saved = checkpoint["hyper_parameters"]
    if "reference" not in saved:
        raise InputError(
            f"{path} classifies a pair, and is no potential. Fit one with data=labelled."
        )
    settings = {key: saved[key] for key in SETTINGS}
    network = stored_model(checkpoint, path, target, key)
    model = EnergyModel(network, **settings, dtype=torch.float64)
    weights = checkpoint["state_dict"].items()
    load_weights(model, {key.removeprefix("potential."): value for key, value in weights})
    return FittedCalculator(model)
