"""A run's loggers. They write into its folder, and go on where a resumed run stopped."""

import csv
import inspect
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
from app.training.trainer import described, instantiated, switch


class ContinuedCSVLogger(CSVLogger):
    """Keeps the rows before `resumed_at`, where its parent would delete the file."""

    resumed_at = float("inf")

    @property
    @rank_zero_experiment
    def experiment(self) -> Any:
        if self._experiment is not None:
            return self._experiment
        file = Path(self.log_dir, "metrics.csv")
        rows = list(csv.DictReader(file.read_text().splitlines())) if file.is_file() else []
        writer = super().experiment
        for row in rows:
            if (step := int(row.pop("step"))) < self.resumed_at:
                writer.log_metrics({key: value for key, value in row.items() if value}, step)
        writer.save()
        return writer

    def __getstate__(self) -> Arguments:
        """Each process of ddp_spawn must read what the others have written."""
        self._experiment, self.resumed_at = None, float("inf")
        return vars(self)


def make_loggers(config: RunConfig, folder: Path) -> list[Logger]:
    """From the group `logger`, or else from `trainer.logger`. Nothing is written yet."""
    key = "logger"
    wanted: Arguments | list[Arguments] = config.logger
    given = config.training.trainer.get("logger", True)
    if isinstance(given, str) and given.lower() not in ("yes", "no", "on", "off"):
        raise InputError(f"To choose a logger, write logger={given} and not trainer.logger.")
    if isinstance(given, dict | list) or not switch(config.training, "logger"):
        if wanted not in ({}, TENSORBOARD):
            raise InputError("logger and trainer.logger are both set. Drop one of them.")
        key, wanted = "trainer.logger", given if isinstance(given, dict | list) else {}
    return [_logger(key, one, folder) for one in _each(key, wanted)]


def forget_from(step: int, loggers: list[Logger]) -> None:
    """Drop what a killed run logged after its last checkpoint."""
    for logger in loggers:
        if isinstance(logger, TensorBoardLogger):
            restart = Event(step=step, session_log=SessionLog(status=SessionLog.START))
            logger.experiment.file_writer.add_event(restart, step)
            logger.experiment.flush()
        elif isinstance(logger, ContinuedCSVLogger):
            logger.resumed_at = step
            logger.experiment.save()


def log_result(trainer: Trainer, config: RunConfig, step: int) -> None:
    scores = {key: float(value) for key, value in trainer.callback_metrics.items()}
    settings = {key: value for key, value in flattened(config.composed) if key != "ckpt_path"}
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):
            logger.log_hyperparams(settings, scores, step)
        else:
            logger.log_hyperparams(settings)
        logger.finalize("success")


def _each(key: str, wanted: Any) -> list[Arguments]:
    """One logger, several by name, or one with others beside its arguments."""
    if not (isinstance(wanted, dict) and "_target_" in wanted):
        return described(key, wanted)
    others = {k: v for k, v in wanted.items() if isinstance(v, dict) and "_target_" in v}
    return [{k: v for k, v in wanted.items() if k not in others}, *others.values()]


def _logger(key: str, config: Arguments, folder: Path) -> Logger:
    kind = load_target(config["_target_"], f"{key}._target_")
    parameters = inspect.signature(kind).parameters
    defaults: Arguments = {"save_dir": str(folder), "default_hp_metric": False}
    if isinstance(kind, type) and issubclass(kind, TensorBoardLogger | CSVLogger):
        if not config.keys() & {"save_dir", "name", "version"}:
            defaults |= {"save_dir": str(folder.parent), "name": "", "version": folder.name}
        if kind is TensorBoardLogger:
            _require_writer_arguments(key, config)
    arguments = {name: value for name, value in defaults.items() if name in parameters} | config
    kind = ContinuedCSVLogger if kind is CSVLogger else kind
    logger = instantiated(key, arguments | {"_target_": kind})
    if not isinstance(logger, Logger):
        raise InputError(f"{config['_target_']} is not a Lightning logger.")
    return logger


def _require_writer_arguments(key: str, config: Arguments) -> None:
    """TensorBoardLogger takes any argument, and fails on it in the middle of the run."""
    takers = TensorBoardLogger, SummaryWriter
    known = [name for taker in takers for name in inspect.signature(taker).parameters]
    for name in config.keys() - {"_target_"}:
        require_choice(f"key of {key}:", name, known)
