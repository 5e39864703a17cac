"""A fitted checkpoint as an ASE calculator."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ase import Atoms
from ase.calculators.calculator import Calculator, all_changes
from ase.data import chemical_symbols
from ase.stress import full_3x3_to_voigt_6_stress

from app.errors import InputError
from app.files.states import state_of
from app.geometry.graph import Graph
from app.geometry.neighbours import connect
from app.report.wording import some_of
from app.subjects.batching import to_batch
from app.subjects.checkpoints import read_fit, stored_model
from app.subjects.energy import EnergyModel
from app.subjects.energy_calibration import in_words


class FittedCalculator(Calculator):
    """It takes a frame's `charge`, and its `spin` or `multiplicity`, from `atoms.info`."""

    implemented_properties = ("energy", "free_energy", "forces", "stress")

    def __init__(self, model: EnergyModel) -> None:
        super().__init__()
        self.model = model
        self.fitted_elements = [chemical_symbols[z] for z in sorted(model.calibration.reference)]
        self.inputs: Mapping[str, float] = {}  # that the results are for

    def check_state(self, atoms: Atoms, tol: float = 1e-15) -> list[str]:
        """ASE does not look at `atoms.info`, and would keep the results for another charge."""
        changes = super().check_state(atoms, tol)
        if not changes and self._graph(atoms).inputs != self.inputs:
            return ["info"]
        return changes

    def calculate(
        self, atoms: Atoms | None = None, properties: Any = None, system_changes: Any = all_changes
    ) -> None:
        super().calculate(atoms, properties, system_changes)
        atoms = self.atoms
        calibration = self.model.calibration
        graph = self._graph(atoms)
        batch = to_batch([connect(graph, calibration.cutoff)], self.model.head.dtype)
        prediction = self.model(batch, stress=bool(atoms.cell.rank == 3))
        energy = prediction.energy.item() + calibration.reference_energy(graph)
        self.inputs = graph.inputs
        self.results = {
            "energy": energy,
            "free_energy": energy,
            "forces": np.array(prediction.forces.tolist()),
        }
        if prediction.virial is not None:
            stress = prediction.virial[0].numpy() / atoms.get_volume()
            self.results["stress"] = full_3x3_to_voigt_6_stress(stress)

    def _graph(self, atoms: Atoms) -> Graph:
        """With its inputs. An element or a state that training lacked is refused."""
        calibration = self.model.calibration
        unknown_elements = sorted(set(atoms.symbols) - set(self.fitted_elements))
        if unknown_elements:
            known = ", ".join(self.fitted_elements)
            raise InputError(
                f"The model was fitted to {known}, and knows no {unknown_elements[0]}."
            )
        graph = Graph.from_arrays(atoms.numbers, atoms.positions, lattice=atoms.cell[atoms.pbc])
        state = state_of(graph, atoms.info, atoms.arrays)
        for name in ("charge", "spin", "multiplicity"):
            is_unread = name in atoms.info and np.isnan(getattr(state, name))
            if is_unread and calibration.input_energies:
                raise InputError(f"atoms.info[{name!r}] must be a number: {atoms.info[name]!r}.")
        if calibration.unheard_charge(state):
            warnings.warn(
                "This fit has learnt no charges, and ignores that of the atoms.", stacklevel=2
            )
        unknown_inputs = calibration.unknown_inputs(state)
        if unknown_inputs:
            known = some_of(list(map(in_words, calibration.states)))
            raise InputError(
                f"The model was fitted to {known}, and not to {in_words(unknown_inputs)}."
            )
        return calibration.with_inputs(graph, state)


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
    checkpoint = read_fit(path.expanduser())
    network = stored_model(checkpoint, path, target, key)
    return FittedCalculator(EnergyModel.fitted(network, checkpoint, torch.float64))
