"""Fitting a network to energies, forces and stress."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch
from lightning import Callback, Trainer

from app.config.schema import RunConfig
from app.families.building import make_labelled
from app.files.frame import Frame
from app.geometry.graph import Array
from app.report import progress
from app.subjects.checkpoints import Checkpoint
from app.training.precision import weights_dtype
from app.training.tasks.energy.data import EnergyDataModule, Frames, Shares, forces_or_nan
from app.training.tasks.energy.floor_callback import FloorCallback
from app.training.tasks.energy.holding_back import is_undertrained, measured_limits
from app.training.tasks.energy.parity import Parity
from app.training.tasks.energy.plan import Plan
from app.training.tasks.energy.regressor import QUANTITIES, EnergyRegressor
from app.training.tasks.energy.report import FitResult, rmse
from app.training.tasks.energy.result import Errors, Worst

WORST = 5  # frames


class EnergyTask:
    def __init__(self, config: RunConfig, saved: Checkpoint | None = None) -> None:
        left_out_before = EnergyDataModule.left_out_of(saved)
        self.plan = plan = Plan(config.model, make_labelled(config.data), left_out_before)
        training, split = config.training, plan.split
        if saved is not None:
            training = training.in_precision(saved["hyper_parameters"]["precision"])
        self.training, self.notes, self.fingerprint = training, plan.notes, plan.fingerprint()
        recipe, dtype = training.recipe, weights_dtype(training.precision)
        frames = Frames(plan.frames, plan.targets, plan.data.cutoff, dtype)
        left_out = plan.screening.left_out
        self.data = EnergyDataModule(frames, split, left_out, recipe.batch_size, training.seed)
        held_out = {"val": split.validation, "test": split.test}
        self.module = EnergyRegressor(
            plan.model.as_dict(),
            asdict(recipe),
            **plan.settings(),
            quantities={key: _labels_of(plan.frames, one) for key, one in held_out.items()},
            seed=training.seed,
            precision=training.precision,
        )
        self.callbacks: list[Callback] = [FloorCallback(plan.validation_floor)]
        self.floor = plan.on_test_frames.floor
        self.edges_in_a_batch = recipe.batch_size * len(frames.graph(split.training[0]).shift)
        progress.finish()  # the scan's bar

    def errors(self, trainer: Trainer) -> Errors:
        logged = {key.removeprefix("test_"): one for key, one in trainer.callback_metrics.items()}
        keys = (f"{name}_{kind}" for name in QUANTITIES for kind in ("rmse", "mae"))
        baseline = rmse(self.plan.targets[self.plan.split.test])
        return Errors(
            **{key: float(logged[key]) for key in keys if key in logged}, energy_baseline=baseline
        )

    def result(self, trainer: Trainer, steps: int, notes: list[str]) -> FitResult:
        plan, split, parity = self.plan, self.plan.split, self._predictions(self.plan.split.test)
        numbers = split.test - (len(plan.data.frames) if plan.data.test_frames else 0)
        misses = np.subtract(*parity["energy"])
        sizes = np.array([len(plan.frames[number].graph) for number in split.test])
        of_frames: list[float | None] = [None] * len(numbers)
        if "forces" in parity:
            labelled = [np.isfinite(forces_or_nan(plan.frames[i])).sum() for i in split.test]
            by_frame = np.split(np.subtract(*parity["forces"]), np.cumsum(labelled)[:-1])
            of_frames = [rmse(errors) if len(errors) else None for errors in by_frame]
        worst = np.argsort(-np.abs(misses) / np.sqrt(sizes))[:WORST]
        limits = measured_limits([plan.frames[number] for number in split.training], plan.bound)
        return FitResult(
            task="energy",
            model=plan.model.name,
            data=plan.data.name,
            steps=steps,
            frames={part: len(frames) for part, frames in vars(split).items()},
            test_frames=numbers.tolist(),
            test=self.errors(trainer),
            floor=self.floor,
            bound=plan.bound,
            needs=plan.scanned.needs,
            blind_twists=plan.on_test_frames.blind_twists,
            labels=plan.scanned.labels,
            what_was_read=plan.scanned.what_was_read,
            left_out=plan.screening.left_out,
            limits=limits,
            is_undertrained=is_undertrained(self._held_out_errors(), limits) if limits else None,
            worst=[Worst(int(numbers[i]), float(misses[i]), of_frames[i]) for i in worst],
            notes=notes,
            parity=Parity([plan.frames[i] for i in split.test], numbers.tolist(), parity),
        )

    def _held_out_errors(self) -> dict[str, float]:
        """The RMSEs on frames like the training ones, which those of a test file need not be."""
        split = self.plan.split
        numbers = split.validation
        if not self.plan.data.test_frames:
            numbers = np.concatenate([numbers, split.test])
        parity = self._predictions(numbers)
        return {name: rmse(predicted - label) for name, (predicted, label) in parity.items()}

    @torch.no_grad()
    def _predictions(self, numbers: Array) -> dict[str, tuple[Array, Array]]:
        """And their labels, on all these frames. Each process has seen only its share."""
        data, module = self.data, self.module.eval()
        shares = Shares(numbers, data.batch_size, (1, 0), None)
        parts = [module.compared(data.frames[share]) for share in shares]
        parity = {}
        for name in _labels_of(self.plan.frames, numbers):
            both = zip(*(part[name] for part in parts if name in part), strict=True)
            found, label = (torch.cat(side).flatten().double().numpy() for side in both)
            parity[name] = found[np.isfinite(label)], label[np.isfinite(label)]
        return parity


def _labels_of(frames: Sequence[Frame], numbers: Array) -> list[str]:
    labels = [frames[number].labels for number in numbers]
    return [name for name in QUANTITIES if any(getattr(each, name) is not None for each in labels)]
