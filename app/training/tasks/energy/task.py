"""Fitting a network to energies, forces and stress."""

from dataclasses import asdict

import numpy as np
from lightning import Callback, Trainer

from app.config.schema import RunConfig
from app.families.building import make_labelled
from app.geometry.graph import Array
from app.report import progress
from app.subjects.checkpoints import Checkpoint
from app.training.precision import weights_dtype
from app.training.tasks.energy import errors
from app.training.tasks.energy.continuing import EarlierFit
from app.training.tasks.energy.data import EnergyDataModule
from app.training.tasks.energy.floor_callback import FloorCallback
from app.training.tasks.energy.holding_back import is_undertrained, measured_limits
from app.training.tasks.energy.parity import Parity
from app.training.tasks.energy.plan import Plan
from app.training.tasks.energy.predicting import labels_of, predictions
from app.training.tasks.energy.regressor import EnergyRegressor
from app.training.tasks.energy.report import FitResult
from app.training.tasks.energy.result import Errors

MOST_TRAINING_FRAMES = 1_000  # that the training error is measured on, evenly spread


class EnergyTask:
    def __init__(self, config: RunConfig, saved: Checkpoint | None = None) -> None:
        training = config.training
        earlier = None
        earlier_steps = 0
        if saved is not None:
            training = training.in_precision(saved["hyper_parameters"]["precision"])
            earlier_steps = saved["hyper_parameters"].get("earlier_steps", 0)
        elif config.init_from is not None:
            earlier = EarlierFit(config.init_from)
            earlier_steps = earlier.steps
        recipe = training.recipe
        dtype = weights_dtype(training.precision)
        plan = Plan(config.model, make_labelled(config.data), recipe.wall, dtype, saved, earlier)
        if earlier is not None:
            earlier.require_same(plan.model, plan.data.cutoff)

        split = plan.split
        held_out = {"val": split.validation, "test": split.test}
        self.module = EnergyRegressor(
            plan.model.as_dict(),
            asdict(recipe),
            quantities={stage: labels_of(plan.frames, part) for stage, part in held_out.items()},
            seed=training.seed,
            precision=training.precision,
            earlier_steps=earlier_steps,
            **plan.stored_calibration,
        )
        if earlier is not None:
            earlier.load_into(self.module.potential)
        self.plan = plan
        self.training = training
        self.notes = plan.notes
        self.fingerprint = plan.fingerprint()
        self.data = EnergyDataModule(
            plan.batches, split, plan.record, recipe.batch_size, training.seed
        )
        self.callbacks: list[Callback] = [FloorCallback(plan.on_validation_frames.floor)]
        self.floor = plan.on_test_frames.floor
        self.edges_in_a_batch = recipe.batch_size * len(plan.batches.graph(split.training[0]).shift)
        progress.finish()  # the scan's bar

    def errors(self, numbers: Array) -> Errors:
        """Of the module's present weights on these frames. Each process has seen only its share."""
        compared = predictions(self.module.potential, self.plan.batches, numbers)
        return errors.errors_of(compared, [self.plan.frames[number] for number in numbers])

    def result(self, trainer: Trainer, fitted: dict[str, float], notes: list[str]) -> FitResult:
        plan = self.plan
        split = plan.split
        test_frames = [plan.frames[number] for number in split.test]
        in_their_file = split.test - (len(plan.data.frames) if plan.data.test_frames else 0)
        compared = predictions(self.module.potential, plan.batches, split.test)
        parity = Parity(test_frames, in_their_file.tolist(), compared)
        validation = self.errors(split.validation)
        training = [plan.frames[number] for number in split.training]
        limits = measured_limits(training, plan.bound, is_told=not plan.untold)
        test = errors.errors_of(compared, test_frames)
        undertrained = None
        if limits is not None:
            # A test file need not be like the training frames, which the linear fit was scored on.
            undertrained = is_undertrained(validation if plan.data.test_frames else test, limits)
        return FitResult(
            task="energy",
            model=plan.model.name,
            data=plan.data.name,
            labels=plan.scanned.labels,
            what_was_read=plan.scanned.what_was_read,
            left_out=plan.screening.left_out,
            steps=int(fitted["steps"]),
            frames={part: len(numbers) for part, numbers in vars(split).items()},
            test_frames=in_their_file.tolist(),
            training=self.errors(split.training[:: 1 + len(training) // MOST_TRAINING_FRAMES]),
            validation=validation,
            test=test,
            by_config_type=errors.by_kind(parity),
            by_element=errors.by_element(parity),
            worst=errors.worst_frames(parity),
            floor=self.floor,
            bound=plan.bound,
            needs=plan.scanned.needs,
            blind_twists=plan.on_test_frames.blind_twists,
            late_gain=None if np.isnan(fitted["late_gain"]) else fitted["late_gain"],
            limits=limits,
            is_undertrained=undertrained,
            notes=notes + errors.notes_on_the_zero(parity),
            parity=parity,
        )
