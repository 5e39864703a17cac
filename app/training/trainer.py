"""A Trainer from its config, for this machine."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any, get_args, get_type_hints

import torch
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from lightning import Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.accelerators import MPSAccelerator
from lightning.pytorch.plugins.environments import ClusterEnvironment
from lightning.pytorch.plugins.io import CheckpointIO as AnyCheckpointIO
from lightning.pytorch.utilities import rank_zero_only

from app.config.arguments import checked
from app.config.schema import Arguments, Training
from app.config.targets import load_target
from app.errors import InputError, one_line
from app.report.wording import counted
from app.training import slurm
from app.training.checkpoints import CheckpointIO
from app.training.quiet import silence_libraries

SET_BY_THE_RUN = ("logger", "callbacks", "plugins", "default_root_dir")


def make_trainer(training: Training, **fixed: Any) -> Trainer:
    """`fixed` arguments take the place of the config's."""
    if repr(training.trainer.get("limit_test_batches")) not in ("None", "1.0"):  # 1 is one batch
        raise InputError("trainer.limit_test_batches is fixed: fewer copies could pass by luck.")
    trainer = _trainer(training, fixed, by_srun=False)
    if slurm.has_launched(trainer.world_size):  # which only a Trainer can count
        trainer = _trainer(training, fixed, by_srun=True)
    # Lightning has taken SLURM's task number for the rank.
    rank_zero_only.rank = trainer.global_rank  # type: ignore[attr-defined]
    if trainer.world_size > training.recipe.batch_size:
        raise InputError(
            f"{trainer.world_size} devices need a recipe.batch_size of at least as many."
        )
    return trainer


def fit_for_a_score(module: Any, data: Any, training: Training, **fixed: Any) -> Trainer:
    """Train from fresh weights and test, without logs or checkpoints."""
    silence_libraries()
    off = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    with TemporaryDirectory() as empty, explained():  # under SLURM, Lightning resumes from its root
        trainer = make_trainer(training, **off, **fixed, default_root_dir=empty)
        trainer.fit(module, datamodule=data)
        trainer.test(module, datamodule=data, verbose=False)
    return trainer


def hardware_notes(training: Training, trainer: Trainer) -> list[str]:
    """Where the run differs from what its config seems to ask for."""
    notes = []
    if reason := _why_not_the_gpu(training):
        processes = "" if trainer.world_size == 1 else f", in {trainer.world_size} processes"
        notes.append(f"{reason}, so this runs on the CPU{processes}.")
    if training.precision == "16-mixed" and trainer.precision != "16-mixed":
        notes.append(f"16-mixed needs a GPU, so this runs in {trainer.precision}.")
    return notes


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except MisconfigurationException as error:
        raise InputError(f"The trainer settings do not work: {one_line(error)}") from error
    except RuntimeError as error:
        if not str(error).startswith("Early stopping conditioned on"):  # a mistyped `monitor`
            raise
        raise InputError(one_line(error)) from error


def objects(key: str, config: Any) -> list[Any]:
    """What a config describes by `_target_`: one object, a list, or several by name."""
    return [instantiated(key, item) for item in described(key, config)]


def described(key: str, config: Any) -> list[Arguments]:
    if isinstance(config, Mapping) and "_target_" in config:
        return [dict(config)]
    items = list(config.values()) if isinstance(config, Mapping) else config or []
    if not isinstance(items, list) or not all(
        item is None or (isinstance(item, Mapping) and "_target_" in item) for item in items
    ):
        raise InputError(
            f"Each entry of {key} needs a _target_, as in {key}.mine._target_=my_file.py:Class."
        )
    return [dict(item) for item in items if item is not None]


def instantiated(key: str, config: Arguments) -> Any:
    target = load_target(config["_target_"], f"{key}._target_")
    try:
        return instantiate(config | {"_target_": target}, _convert_="all")
    except InstantiationException as error:
        raise InputError(f"Cannot build {key}: {one_line(error.__cause__ or error)}") from error


def switch(training: Training, key: str) -> bool:
    """One of the Trainer's `enable_*` arguments."""
    value = training.trainer.get(key)
    return value is None or checked(f"trainer.{key}", value, bool)


def _argument(key: str, value: Any) -> Any:
    if isinstance(value, Mapping) and "_target_" in value:
        return instantiated(f"trainer.{key}", dict(value))
    hint = get_type_hints(Trainer.__init__)[key]
    is_plain = set(get_args(hint) or [hint]) <= {int, float, bool, type(None)}
    return checked(f"trainer.{key}", value, hint) if is_plain and value is not None else value


def _trainer(training: Training, fixed: Arguments, by_srun: bool) -> Trainer:
    given = {key: value for key, value in training.trainer.items() if key not in SET_BY_THE_RUN}
    arguments = {key: _argument(key, value) for key, value in given.items()}
    if _why_not_the_gpu(training):
        arguments["accelerator"] = "cpu"
    plugins = objects("trainer.plugins", training.trainer.get("plugins"))
    try:
        if not any(isinstance(plugin, AnyCheckpointIO) for plugin in plugins):
            plugins.append(CheckpointIO())
        if not any(isinstance(plugin, ClusterEnvironment) for plugin in plugins):
            plugins += slurm.environment(by_srun)
        return Trainer(**arguments | fixed, plugins=plugins)
    except (MisconfigurationException, ValueError, TypeError, RuntimeError, ImportError) as error:
        raise InputError(f"The trainer settings do not work: {one_line(error)}") from error


def _why_not_the_gpu(training: Training) -> str | None:
    """`accelerator: auto` would pick a GPU here that cannot do what the config asks."""
    devices, is_apple = training.trainer.get("devices"), MPSAccelerator.is_available()
    found = 1 if is_apple else torch.cuda.device_count()
    if training.trainer.get("accelerator", "auto") != "auto" or not found:
        return None
    if is_apple and training.precision == "64-true":
        return "Apple's GPU has no float64"
    if is_apple and getattr(training.recipe, "optimizer", None) == "soap":
        return "Apple's GPU lacks the eigenvectors that recipe.optimizer=soap needs"
    if isinstance(devices, int) and devices > found:
        return f"trainer.devices={devices} is more than the {counted(found, 'GPU')} here"
    return None
