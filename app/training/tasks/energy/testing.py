"""A stored fit's errors on the frames of another file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from app.config.schema import Arguments
from app.families.labelled import LabelledSet, from_files
from app.report.wording import counted, spans
from app.scan.run import scan
from app.subjects.checkpoints import Checkpoint, read_fit, stored_model
from app.subjects.energy import EnergyModel, require_suited
from app.training.tasks.energy import errors
from app.training.tasks.energy.data import Frames
from app.training.tasks.energy.floor import scored
from app.training.tasks.energy.parity import Parity
from app.training.tasks.energy.predicting import predictions
from app.training.tasks.energy.record import Record, marks_of
from app.training.tasks.energy.report import FitResult
from app.training.tasks.energy.screening import Screening, notes_on_states
from app.training.tasks.energy.split import require_known_elements

# The keys under `data` that say what the labels are. A test file is read as the fit's files were.
INHERITED = (
    *("energy_key", "forces_key", "stress_key"),
    *("energy_unit", "forces_unit", "stress_unit", "units", "flip"),
)
READING = (*INHERITED, "format", "elements")


def score(path: Path, file: str, reading: Arguments, target: Any = None) -> FitResult:
    """The report of a fit, with every frame of `file` as a test frame.

    Args:
        path: The fit's checkpoint.
        file: A file, a folder or a glob with labelled frames.
        reading: The user's values for any keys in `READING`.
        target: The network's class as the user names it, if that is not built in.
    """
    checkpoint = read_fit(path)
    model = stored_model(checkpoint, path, target)
    potential = EnergyModel.fitted(model, checkpoint, torch.float64)
    calibration = potential.calibration
    bound = potential.bound
    inherited = _inherited(checkpoint, reading)
    data = from_files(file, cutoff=calibration.cutoff, **inherited | reading)
    require_known_elements(data.frames, list(calibration.reference))
    require_suited(potential.network, model, [frame.graph for frame in data.frames], data.cutoff)

    scanned = scan(data.frames, cutoff=data.cutoff, within=0, group=bound.group, jobs=1)
    notes = [*_on_the_labels(data, scanned, inherited), *notes_on_states(data.frames, calibration)]
    notes += _on_training_frames(data, Record.of(checkpoint))
    if any(frame.labels.state.spin == 0 for frame in data.frames):
        calibration = replace(calibration, spin_counts_unpaired=True)
    frames = Frames(data.frames, calibration, torch.float64)
    numbers = np.arange(len(data.frames))
    parity = Parity(data.frames, numbers.tolist(), predictions(potential, frames, numbers))
    on_these_frames = scored(frames, numbers, bound, scanned)
    return FitResult(
        task="energy",
        model=model.name,
        data=data.name,
        labels=scanned.labels,
        what_was_read=scanned.what_was_read,
        steps=checkpoint.get("global_step", 0),
        frames={"test": len(numbers)},
        test_frames=numbers.tolist(),
        test=errors.errors_of(parity.compared, data.frames),
        by_config_type=errors.by_kind(parity),
        by_element=errors.by_element(parity),
        worst=errors.worst_frames(parity),
        floor=on_these_frames.floor,
        bound=bound,
        needs=scanned.needs,
        blind_twists=on_these_frames.blind_twists,
        notes=notes + errors.notes_on_the_zero(parity),
        parity=parity,
    )


def _inherited(checkpoint: Checkpoint, reading: Arguments) -> Arguments:
    """Another energy has other forces and stress, so naming one drops the fit's three keys."""
    saved = checkpoint.get("config", {}).get("data", {})
    keys = [key for key in INHERITED if key not in reading and saved.get(key) is not None]
    if "energy_key" in reading:
        keys = [key for key in keys if not key.endswith("_key")]
    return {key: saved[key] for key in keys}


def _on_the_labels(data: LabelledSet, scanned: Any, inherited: Arguments) -> list[str]:
    """It refuses what a fit would refuse in its test file."""
    as_test_file = replace(data, frames=[], test_frames=data.frames)
    bad_frames = [bad | {"is_test": True} for bad in scanned.bad_frames]
    screening = Screening.of(as_test_file, replace(scanned, bad_frames=bad_frames), None)
    notes = [*screening.notes, *data.notes]
    words = [f"data.{key}={value}" for key, value in inherited.items() if value != "energy"]
    if words:
        notes.append(f"Read as the fit's own frames were, with {' '.join(words)}.")
    return notes


def _on_training_frames(data: LabelledSet, record: Record) -> list[str]:
    if not record.marks:
        return []
    trained_on = np.flatnonzero(np.isin(marks_of(data.frames), record.marks["training"]))
    if not len(trained_on):
        return []
    return [
        f"The fit was trained on {counted(len(trained_on), 'frame')} of these "
        f"({spans(trained_on.tolist())}), which makes its error look better than it is."
    ]
