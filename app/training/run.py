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
from app.subjects.checkpoints import Checkpoint
from app.training import loggers, resuming, slurm
from app.training.callbacks import EpochBar, FirstPoint, Quiet
from app.training.checkpoints import LastCheckpoint, RunRecord, last_checkpoint
from app.training.folder import claim_folder
from app.training.objects import build_objects
from app.training.quiet import say, silence_libraries
from app.training.restore import Restore
from app.training.signals import Signalled, StopTogether
from app.training.stored_config import words_to_name_again
from app.training.tasks.energy.task import EnergyTask
from app.training.tasks.pair.task import PairTask
from app.training.tasks.task import Task
from app.training.trainer import explained, hardware_notes, is_enabled, make_trainer

# Each task has the name of its folder in tasks/, by which a data config asks for it.
TASKS: dict[str, Callable[[RunConfig, Checkpoint | None], Task]] = {
    "pair": PairTask,
    "energy": EnergyTask,
}
SMALL_STEP = 10_000_000  # edges times weights; a step below this runs on one thread


def run(config: RunConfig) -> tuple[Any, Path] | None:
    """Train or resume, score the final weights, and write `result.json`.

    Returns:
        The task's result and the run's folder. Of several processes, all but the first get None.

    Raises:
        InputError: If the settings do not work, or the loss stops being finite.
        Interrupted: If a signal ends the run. Its message says how to resume.
    """
    silence_libraries()
    keep_freed_memory()

    checkpoint_path = slurm.own_checkpoint(config) or config.ckpt_path
    task, checkpoint = _prepare_task(config, checkpoint_path)
    config = replace(config, training=task.training)
    callbacks = [*task.callbacks, FirstPoint(), RunRecord(config, task.fingerprint), Quiet()]
    if checkpoint is not None:
        callbacks.append(Restore(config))

    # The first Trainer tries the settings, so that bad ones leave no empty folder behind. It also
    # tells whether this is the first process, which alone makes the folder and writes to it.
    folder = config.training.logs
    trainer = _run_trainer(config, folder, callbacks)
    notes = [*task.notes, *hardware_notes(config.training, trainer)]
    if trainer.is_global_zero:
        folder = claim_folder(config, checkpoint_path)
        trainer = _run_trainer(config, folder, callbacks)
        for note in notes:
            say(note)
        if checkpoint is not None:
            loggers.forget_from(checkpoint["global_step"], trainer.loggers)

    try:
        with _threads_for(task):
            last_metrics = _fit_and_test(trainer, task, checkpoint_path)
    except SystemExit as stop:  # how Lightning ends on Ctrl-C and SIGTERM
        raise _interrupted(config, trainer, folder, _signal_behind(stop)) from stop
    except Diverged:
        if trainer.is_global_zero:  # one message is enough
            raise
    if not trainer.is_global_zero:
        return None

    result = task.result(trainer, last_metrics, notes)
    result.save(folder)
    loggers.log_result(trainer, config, int(last_metrics["steps"]))
    return result, folder


def _prepare_task(config: RunConfig, path: Path | None) -> tuple[Task, Checkpoint | None]:
    """Build the task. A run that resumes from `path` also reads and checks that checkpoint."""
    build_task = TASKS[config.data.task]
    if path is None:
        return build_task(config, None), None
    checkpoint = resuming.read_resumable(path)
    resuming.require_same_run(checkpoint, config)
    task = build_task(config, checkpoint)
    resuming.require_same_files(checkpoint, task)
    return task, checkpoint


def _run_trainer(config: RunConfig, folder: Path, our_callbacks: list[Callback]) -> Trainer:
    """A Trainer that logs and saves into `folder`, with the user's callbacks after ours."""
    training = config.training
    user_callbacks = build_objects("callbacks", config.callbacks)
    user_callbacks += build_objects("trainer.callbacks", training.trainer.get("callbacks"))
    for callback in user_callbacks:
        if not isinstance(callback, Callback):
            raise InputError(f"{type(callback).__name__} is not a Lightning callback.")

    stopper = StopTogether()
    callbacks = [*our_callbacks, stopper, *user_callbacks]
    user_has_a_bar = any(isinstance(callback, ProgressBar) for callback in user_callbacks)
    if is_enabled(training, "enable_progress_bar") and not user_has_a_bar:
        callbacks.append(EpochBar())
    if is_enabled(training, "enable_checkpointing"):
        callbacks.append(LastCheckpoint(folder, stopper.is_stopping))
    return make_trainer(
        training,
        logger=loggers.make_loggers(config, folder) or False,
        callbacks=callbacks,
        default_root_dir=folder,
    )


@contextmanager
def _threads_for(task: Task) -> Iterator[None]:
    """On small tensors, further threads only burn time in waiting for each other."""
    threads_before = torch.get_num_threads()
    weight_count = sum(weight.numel() for weight in task.module.parameters())
    threads = threads_before
    if task.edges_in_a_batch * weight_count < SMALL_STEP:
        threads = 1
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(threads_before)


def _fit_and_test(trainer: Trainer, task: Task, checkpoint: Path | None) -> dict[str, float]:
    """It returns the metrics at the end of training, such as the `steps`. The test clears them."""
    with explained():
        trainer.fit(task.module, datamodule=task.data, ckpt_path=checkpoint, weights_only=True)
        last_metrics = {name: float(metric) for name, metric in trainer.callback_metrics.items()}
        trainer.limit_test_batches = 1.0  # which fast_dev_run lowers
        trainer.test(task.module, datamodule=task.data, verbose=False)
    return last_metrics


def _signal_behind(stop: SystemExit) -> int:
    if isinstance(stop, Signalled):
        return stop.number
    if isinstance(stop, SIGTERMException):
        return signal.SIGTERM
    return signal.SIGINT


def _interrupted(config: RunConfig, trainer: Trainer, folder: Path, cause: int) -> Interrupted:
    """The error that says how the run goes on. A job that SLURM has warned is requeued here."""
    if not trainer.is_global_zero:
        return Interrupted("", cause)
    is_time_up = cause not in (signal.SIGTERM, signal.SIGINT)
    if is_time_up and slurm.requeue():
        return Interrupted("The job is requeued, and will resume by itself.", cause)
    checkpoint = last_checkpoint(folder)
    if not checkpoint.exists():
        return Interrupted("No epoch had finished.", cause)
    words = f"{as_words({'ckpt_path': checkpoint})} {words_to_name_again(config.composed)}"
    return Interrupted(f"Resume with {words.strip()}", cause)
