"""A run's loggers. They write into its folder, and go on where a resumed run stopped."""

import csv
import inspect
import math
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.fabric.loggers.logger import rank_zero_experiment
from lightning.pytorch.loggers import CSVLogger, Logger, TensorBoardLogger
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from torch.utils.tensorboard import SummaryWriter

from app.config.schema import TENSORBOARD, Arguments, RunConfig, flattened
from app.config.targets import load_target
from app.errors import InputError, require_choice
from app.training.objects import build_object, describes_an_object, object_configs
from app.training.trainer import is_enabled


class ContinuedCSVLogger(CSVLogger):
    """Keeps the rows of the steps before `resumed_at`, where its parent would delete the file."""

    resumed_at = math.inf

    @property
    @rank_zero_experiment
    def experiment(self) -> Any:
        if self._experiment is not None:
            return self._experiment
        file = Path(self.log_dir, "metrics.csv")
        earlier_rows = []
        if file.is_file():
            earlier_rows = list(csv.DictReader(file.read_text().splitlines()))
        writer = super().experiment  # this deletes the file
        for row in earlier_rows:
            step = int(row.pop("step"))
            if step < self.resumed_at:
                metrics = {name: value for name, value in row.items() if value}
                writer.log_metrics(metrics, step)
        writer.save()
        return writer

    def __getstate__(self) -> Arguments:
        """Each process of ddp_spawn must read what the others have written."""
        self._experiment = None
        self.resumed_at = math.inf
        return vars(self)


def make_loggers(config: RunConfig, folder: Path) -> list[Logger]:
    """Build the loggers of the group `logger`, or else of `trainer.logger`. None writes yet.

    Args:
        config: The run's config.
        folder: The run's folder, into which they write unless their config names another place.
    """
    key, section = _chosen_section(config)
    logger_configs = _logger_configs(key, section)
    return [_build_logger(key, logger_config, folder) for logger_config in logger_configs]


def forget_from(step: int, loggers: list[Logger]) -> None:
    """Drop what a killed run logged from `step` on, which is that of its last checkpoint."""
    for logger in loggers:
        if isinstance(logger, TensorBoardLogger):
            restart = Event(step=step, session_log=SessionLog(status=SessionLog.START))
            logger.experiment.file_writer.add_event(restart, step)
            logger.experiment.flush()
        elif isinstance(logger, ContinuedCSVLogger):
            logger.resumed_at = step
            logger.experiment.save()


def log_result(trainer: Trainer, config: RunConfig, step: int) -> None:
    """Give each logger the run's settings and close it. TensorBoard also gets the final scores."""
    scores = {name: float(value) for name, value in trainer.callback_metrics.items()}
    settings = {key: value for key, value in flattened(config.composed) if key != "ckpt_path"}
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):
            logger.log_hyperparams(settings, scores, step)
        else:
            logger.log_hyperparams(settings)
        logger.finalize("success")


def _chosen_section(config: RunConfig) -> tuple[str, Any]:
    """The key under which the user has chosen the loggers, and what stands there."""
    in_trainer = config.training.trainer.get("logger", True)
    if isinstance(in_trainer, str) and in_trainer.lower() not in ("yes", "no", "on", "off"):
        raise InputError(f"To choose a logger, write logger={in_trainer} and not trainer.logger.")
    if isinstance(in_trainer, dict | list):
        section = in_trainer
    elif not is_enabled(config.training, "logger"):
        section = {}
    else:
        return "logger", config.logger
    if config.logger not in ({}, TENSORBOARD):  # the default gives way
        raise InputError("logger and trainer.logger are both set. Drop one of them.")
    return "trainer.logger", section


def _logger_configs(key: str, section: Any) -> list[Arguments]:
    """A section holds one logger, several by name, or one with others beside its arguments."""
    if not describes_an_object(section):
        return object_configs(key, section)
    first = {}
    further = []
    for name, value in section.items():
        if describes_an_object(value):
            further.append(value)
        else:
            first[name] = value
    return [first, *further]


def _build_logger(key: str, config: Arguments, folder: Path) -> Logger:
    target = load_target(config["_target_"], f"{key}._target_")
    if target is TensorBoardLogger:
        _require_writer_arguments(key, config)
    arguments = _default_arguments(target, config, folder) | config
    if target is CSVLogger:
        target = ContinuedCSVLogger
    logger = build_object(key, arguments | {"_target_": target})
    if not isinstance(logger, Logger):
        raise InputError(f"{config['_target_']} is not a Lightning logger.")
    return logger


def _default_arguments(target: Any, config: Arguments, folder: Path) -> Arguments:
    """The arguments that make a logger write into `folder`, as far as its class takes them."""
    defaults: Arguments = {"save_dir": str(folder), "default_hp_metric": False}
    adds_subfolders = isinstance(target, type) and issubclass(target, TensorBoardLogger | CSVLogger)
    names_a_place = bool(config.keys() & {"save_dir", "name", "version"})
    if adds_subfolders and not names_a_place:  # these two write into save_dir/name/version
        defaults |= {"save_dir": str(folder.parent), "name": "", "version": folder.name}
    parameters = inspect.signature(target).parameters
    return {name: value for name, value in defaults.items() if name in parameters}


def _require_writer_arguments(key: str, config: Arguments) -> None:
    """TensorBoardLogger takes any argument, and fails on it in the middle of the run."""
    known = list(inspect.signature(TensorBoardLogger).parameters)
    known += inspect.signature(SummaryWriter).parameters
    for name in config.keys() - {"_target_"}:
        require_choice(f"key of {key}:", name, known)
