"""A fit that goes on from the weights of an earlier one, with other frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from app.config.schema import ModelConfig, flattened
from app.errors import InputError
from app.files.frame import Frame
from app.subjects.checkpoints import Checkpoint, read_fit
from app.subjects.energy import EnergyModel
from app.subjects.energy_calibration import Calibration
from app.training.tasks.energy.calibrating import with_reference, with_states
from app.training.tasks.energy.data import Frames
from app.training.tasks.energy.predicting import predicted_energies
from app.training.tasks.energy.record import Record


@dataclass(frozen=True)
class EarlierFit:
    """The checkpoint that `init_from` names."""

    path: Path

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return read_fit(self.path)

    @property
    def steps(self) -> int:
        """That its weights have been trained for, in all runs."""
        of_others = self.checkpoint["hyper_parameters"].get("earlier_steps", 0)
        return of_others + self.checkpoint.get("global_step", 0)

    @cached_property
    def record(self) -> Record:
        return Record.of(self.checkpoint)

    def require_same(self, model: ModelConfig, cutoff: float) -> None:
        saved = self.checkpoint["hyper_parameters"]
        before = dict(flattened({"model": saved["model"]})) | {"data.cutoff": saved["cutoff"]}
        now = dict(flattened({"model": model.as_dict()})) | {"data.cutoff": cutoff}
        for key in (before.keys() | now.keys()) - {"model.target", "model.name"}:
            if now.get(key) != before.get(key):
                raise InputError(
                    f"{key}={now.get(key)} conflicts with {self.path}, which has "
                    f"{before.get(key)}. init_from keeps the network and its cutoff."
                )

    def calibration(
        self, model: ModelConfig, training: Sequence[Frame], sees_state: bool
    ) -> Calibration:
        """The earlier one, with the new elements and states.

        The new frames may have another zero of energy. So the reference energies take up what they
        can of the earlier fit's misses on them.
        """
        calibration = Calibration.read(self.checkpoint["hyper_parameters"])
        calibration = replace(calibration, has_offsets=True)
        if sees_state:
            calibration = with_states(calibration, training)
        potential = EnergyModel(model, calibration)
        self.load_into(potential)
        frames = Frames(training, calibration, potential.head.dtype)
        misses = frames.energies - predicted_energies(potential, frames, np.arange(len(training)))
        return with_reference(calibration, frames.shapes, misses)

    def load_into(self, potential: EnergyModel) -> None:
        """The tables that the earlier fit lacked stay zero."""
        fresh = {
            key: zeros
            for key, zeros in potential.state_dict().items()
            if ".inputs." in key or key.startswith("offsets.")
        }
        potential.load_fitted(fresh, self.checkpoint["state_dict"])

    @property
    def unknown_frames(self) -> str:
        """The note for a checkpoint without marks."""
        return (
            f"{self.path.name} does not say which frames it was trained on. If these include any "
            "of them, the test error looks better than it is, so give data.test_path."
        )
