"""A Trainer from its config, for this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any, get_args, get_type_hints

import torch
from lightning import Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.accelerators import MPSAccelerator
from lightning.pytorch.plugins.environments import ClusterEnvironment
from lightning.pytorch.plugins.io import CheckpointIO as AnyCheckpointIO
from lightning.pytorch.utilities import rank_zero_only

from app.config.arguments import checked
from app.config.schema import Arguments, Training
from app.errors import InputError, one_line
from app.report.wording import counted
from app.training import slurm
from app.training.checkpoints import CheckpointIO
from app.training.objects import build_object, build_objects, describes_an_object
from app.training.quiet import silence_libraries

# The Trainer's arguments that do not go to it straight from the config.
SET_BY_THE_RUN = ("logger", "callbacks", "plugins", "default_root_dir")


def make_trainer(training: Training, **fixed: Any) -> Trainer:
    """Build the Trainer that a config's `trainer` section describes.

    Args:
        training: The settings.
        **fixed: Arguments of the Trainer that take the place of the config's.

    Raises:
        InputError: If the settings do not work on this machine.
    """
    test_batches = training.trainer.get("limit_test_batches")
    tests_all = isinstance(test_batches, float) and test_batches == 1.0  # the int 1 is one batch
    if test_batches is not None and not tests_all:
        raise InputError("trainer.limit_test_batches is fixed: fewer copies could pass by luck.")

    trainer = _build_trainer(training, fixed, by_srun=False)
    if slurm.has_launched(trainer.world_size):  # which only a Trainer can count
        trainer = _build_trainer(training, fixed, by_srun=True)
    # Lightning has taken SLURM's task number for the rank.
    rank_zero_only.rank = trainer.global_rank  # type: ignore[attr-defined]
    if trainer.world_size > training.recipe.batch_size:
        raise InputError(
            f"{trainer.world_size} devices need a recipe.batch_size of at least as many."
        )
    return trainer


def fit_for_a_score(module: Any, data: Any, training: Training, **fixed: Any) -> Trainer:
    """Train and test without logs, checkpoints or a bar, and return the Trainer that did.

    Args:
        module: A task's LightningModule, with fresh weights. It is trained in place.
        data: That task's LightningDataModule.
        training: The settings.
        **fixed: Arguments of the Trainer that take the place of the config's.
    """
    silence_libraries()
    with TemporaryDirectory() as empty_folder, explained():
        trainer = make_trainer(
            training,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            default_root_dir=empty_folder,  # under SLURM, Lightning resumes from its root
            **fixed,
        )
        trainer.fit(module, datamodule=data)
        trainer.test(module, datamodule=data, verbose=False)
    return trainer


def hardware_notes(training: Training, trainer: Trainer) -> list[str]:
    """A sentence for each way in which `trainer` differs from what its config seems to ask for."""
    notes = []
    reason = _why_not_the_gpu(training)
    if reason and trainer.world_size == 1:
        notes.append(f"{reason}, so this runs on the CPU.")
    elif reason:
        notes.append(f"{reason}, so this runs on the CPU, in {trainer.world_size} processes.")
    if training.precision == "16-mixed" and trainer.precision != "16-mixed":
        notes.append(f"16-mixed needs a GPU, so this runs in {trainer.precision}.")
    return notes


@contextmanager
def explained() -> Iterator[None]:
    """A context that turns Lightning's complaints about the settings into an `InputError`."""
    try:
        yield
    except MisconfigurationException as error:
        raise InputError(f"The trainer settings do not work: {one_line(error)}") from error
    except RuntimeError as error:
        if str(error).startswith("Early stopping conditioned on"):  # a mistyped `monitor`
            raise InputError(one_line(error)) from error
        raise


def is_enabled(training: Training, key: str) -> bool:
    """Read a switch of the Trainer, such as `enable_checkpointing`. One that is not set is on."""
    value = training.trainer.get(key)
    if value is None:
        return True
    return checked(f"trainer.{key}", value, bool)


def _build_trainer(training: Training, fixed: Arguments, by_srun: bool) -> Trainer:
    arguments = {}
    for key, value in training.trainer.items():
        if key not in SET_BY_THE_RUN:
            arguments[key] = _argument(key, value)
    if _why_not_the_gpu(training):
        arguments["accelerator"] = "cpu"
    arguments |= fixed

    plugins = build_objects("trainer.plugins", training.trainer.get("plugins"))
    try:
        if not any(isinstance(plugin, AnyCheckpointIO) for plugin in plugins):
            plugins.append(CheckpointIO())
        if not any(isinstance(plugin, ClusterEnvironment) for plugin in plugins):
            plugins += slurm.environment(by_srun)
        return Trainer(**arguments, plugins=plugins)
    except (MisconfigurationException, ValueError, TypeError, RuntimeError, ImportError) as error:
        raise InputError(f"The trainer settings do not work: {one_line(error)}") from error


def _argument(key: str, value: Any) -> Any:
    """A value of the config as the Trainer takes it: an object is built, and a number checked."""
    if describes_an_object(value):
        return build_object(f"trainer.{key}", dict(value))
    hint = get_type_hints(Trainer.__init__)[key]
    allowed_types = set(get_args(hint) or [hint])
    if value is not None and allowed_types <= {int, float, bool, type(None)}:
        return checked(f"trainer.{key}", value, hint)
    return value


def _why_not_the_gpu(training: Training) -> str | None:
    """Why the GPU that `accelerator: auto` would pick cannot do what the config asks, or None."""
    is_apple = MPSAccelerator.is_available()
    gpus = 1
    if not is_apple:
        gpus = torch.cuda.device_count()
    if training.trainer.get("accelerator", "auto") != "auto" or gpus == 0:
        return None

    if is_apple and training.precision == "64-true":
        return "Apple's GPU has no float64"
    if is_apple and getattr(training.recipe, "optimizer", None) == "soap":
        return "Apple's GPU lacks the eigenvectors that recipe.optimizer=soap needs"
    devices = training.trainer.get("devices")
    if isinstance(devices, int) and devices > gpus:
        return f"trainer.devices={devices} is more than the {counted(gpus, 'GPU')} here"
    return None
