"""One training run, from its config to its folder under lightning_logs/."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.utilities.exceptions import SIGTERMException

from app.config.schema import RunConfig
from app.config.trust import as_words
from app.errors import Diverged, InputError, Interrupted
from app.memory import keep_freed_memory
from app.training import loggers, resuming, slurm
from app.training.callbacks import EpochBar, FirstPoint, Quiet
from app.training.checkpoints import LastCheckpoint, RunRecord, last_checkpoint
from app.training.folder import claim_folder
from app.training.quiet import say, silence_libraries
from app.training.signals import Signalled, StopTogether
from app.training.stored_config import words_to_name_again
from app.training.tasks.energy.task import EnergyTask
from app.training.tasks.pair.task import PairTask
from app.training.tasks.task import Task
from app.training.trainer import explained, hardware_notes, make_trainer, objects, switch

TASKS: dict[str, Callable[..., Task]] = {"pair": PairTask, "energy": EnergyTask}
SMALL_STEP = 10_000_000  # edges times weights


def run(config: RunConfig) -> tuple[Any, Path] | None:
    """Train, score and write `result.json`. Of several processes, only the first has a result."""
    silence_libraries()
    keep_freed_memory()
    path = slurm.own_checkpoint(config) or config.ckpt_path
    saved = None if path is None else resuming.read_resumable(path)
    if saved is not None:
        resuming.require_same_run(saved, config)
    task = TASKS[config.data.task](config, saved)
    if saved is not None:
        resuming.require_same_files(saved, task)
    config = replace(config, training=task.training)
    ours = [*task.callbacks, FirstPoint(), RunRecord(config, task.fingerprint), Quiet()]
    if saved is not None:
        ours.append(resuming.Restore(config))

    folder = config.training.logs
    trainer = _trainer(config, folder, ours)  # bad settings must not leave an empty folder behind
    notes = [*task.notes, *hardware_notes(config.training, trainer)]
    if trainer.is_global_zero:
        folder = claim_folder(config, path)
        trainer = _trainer(config, folder, ours)
        for note in notes:
            say(note)
        if saved is not None:
            loggers.forget_from(saved["global_step"], trainer.loggers)
    try:
        with _threads_for(task):
            fitted = _fit_and_test(trainer, task, path)
    except SystemExit as stop:  # how Lightning ends on Ctrl-C and SIGTERM
        raise _interrupted(config, trainer, folder, stop) from stop
    except Diverged:
        if trainer.is_global_zero:  # one message is enough
            raise
    if not trainer.is_global_zero:
        return None

    result = task.result(trainer, fitted, notes)
    result.save(folder)
    loggers.log_result(trainer, config, int(fitted["steps"]))
    return result, folder


@contextmanager
def _threads_for(task: Task) -> Iterator[None]:
    """On small tensors, further threads only burn time in waiting for each other."""
    weights = sum(weight.numel() for weight in task.module.parameters())
    is_small = task.edges_in_a_batch * weights < SMALL_STEP
    threads = torch.get_num_threads()
    torch.set_num_threads(1 if is_small else threads)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _fit_and_test(trainer: Trainer, task: Task, checkpoint: Path | None) -> dict[str, float]:
    """It returns the metrics at the end of training, such as the `steps`. The test clears them."""
    with explained():
        trainer.fit(task.module, datamodule=task.data, ckpt_path=checkpoint, weights_only=True)
        fitted = {name: float(metric) for name, metric in trainer.callback_metrics.items()}
        trainer.limit_test_batches = 1.0  # which fast_dev_run lowers
        trainer.test(task.module, datamodule=task.data, verbose=False)
    return fitted


def _trainer(config: RunConfig, folder: Path, ours: list[Callback]) -> Trainer:
    training, stop = config.training, StopTogether()
    callbacks = objects("callbacks", config.callbacks)
    callbacks += objects("trainer.callbacks", training.trainer.get("callbacks"))
    for callback in callbacks:
        if not isinstance(callback, Callback):
            raise InputError(f"{type(callback).__name__} is not a Lightning callback.")
    has_own_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
    if switch(training, "enable_progress_bar") and not has_own_bar:
        callbacks.append(EpochBar())
    if switch(training, "enable_checkpointing"):
        callbacks.append(LastCheckpoint(folder, stop.is_stopping))
    return make_trainer(
        training,
        logger=loggers.make_loggers(config, folder) or False,
        callbacks=[*ours, stop, *callbacks],
        default_root_dir=folder,
    )


def _interrupted(
    config: RunConfig, trainer: Trainer, folder: Path, stop: SystemExit
) -> Interrupted:
    cause: int = signal.SIGTERM if isinstance(stop, SIGTERMException) else signal.SIGINT
    cause = stop.number if isinstance(stop, Signalled) else cause
    if not trainer.is_global_zero:
        return Interrupted("", cause)
    if cause not in (signal.SIGTERM, signal.SIGINT) and slurm.requeue():
        return Interrupted("The job is requeued, and will resume by itself.", cause)
    last = last_checkpoint(folder)
    if not last.exists():
        return Interrupted("No epoch had finished.", cause)
    words = f"{as_words({'ckpt_path': last})} {words_to_name_again(config.composed)}"
    return Interrupted(f"Resume with {words.strip()}", cause)
