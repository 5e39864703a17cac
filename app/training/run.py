"""One training run, from its config to its folder under lightning_logs/."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.utilities.exceptions import SIGTERMException
from omegaconf import OmegaConf

from app.config.schema import RunConfig
from app.errors import Diverged, InputError, Interrupted
from app.families.building import make_pair
from app.oracle.bound import BELOW, Ruling, outcome
from app.storage import new_version_folder, writable_folder, write_json, write_text
from app.training import loggers, resuming, slurm
from app.training.callbacks import EpochBar, FirstPoint, OracleCallback, Quiet
from app.training.checkpoints import LastCheckpoint, RunRecord, last_checkpoint
from app.training.classifier import PairClassifier
from app.training.data import TEST_GRAPHS, PairDataModule
from app.training.fitting import explained, make_modules
from app.training.plan import Plan
from app.training.quiet import silence_libraries
from app.training.signals import Signalled, StopTogether
from app.training.trainer import hardware_notes, make_trainer, objects, switch

SMALL_STEP = 10_000_000  # edges times weights


@dataclass(frozen=True)
class Result:
    """The content of `result.json`."""

    model: str
    pair: str
    steps: int
    test_graphs: int
    accuracy: float
    solved: bool
    outcome: str
    can_represent: bool | None  # below the bound: True if its untrained outputs differ
    cause: str | None  # what was seen that may explain a result below the bound
    oracle: Ruling
    notes: list[str]


def run(config: RunConfig, announce: Callable[[str], None]) -> tuple[Result, Path] | None:
    """Train, score and write `result.json`. Of several processes, only the first has a result."""
    silence_libraries()
    path = slurm.own_checkpoint(config) or config.ckpt_path
    saved = None if path is None else resuming.read_resumable(path)
    if saved is not None:
        resuming.require_same_run(saved, config)
    pair = make_pair(config.data)
    plan = (
        Plan(config.model, pair, config.training)
        if saved is None
        else resuming.plan(saved, config, pair)
    )
    config = replace(config, training=plan.training)
    classifier, data = make_modules(plan.model, pair, plan.training)
    if saved is not None:
        resuming.require_same_files(saved, classifier, pair)
    oracle = OracleCallback(data.pair, plan.verdicts, plan.oracle)
    ours = [oracle, FirstPoint(), RunRecord(config, pair), Quiet()]

    folder = config.training.logs
    trainer = _trainer(config, folder, ours)  # bad settings must not leave an empty folder behind
    notes = [*plan.notes, *hardware_notes(config.training, trainer)]
    if trainer.is_global_zero:
        folder = _claim_folder(config, path)
        trainer = _trainer(config, folder, ours)
        for note in notes:
            announce(note)
        if saved is not None:
            loggers.forget_from(saved["global_step"], trainer.loggers)
    try:
        with _threads_for(classifier, data):
            accuracy, steps = _fit_and_test(trainer, classifier, data, path)
    except SystemExit as stop:  # how Lightning ends on Ctrl-C and SIGTERM
        raise _interrupted(trainer, folder, stop) from stop
    except Diverged:
        if trainer.is_global_zero:  # one message is enough
            raise
    if not trainer.is_global_zero:
        return None

    solved = accuracy == 1
    standing = outcome(solved, plan.oracle.distinguishable)
    result = Result(
        model=config.model.name,
        pair=pair.name,
        steps=steps,
        test_graphs=TEST_GRAPHS,
        accuracy=accuracy,
        solved=solved,
        outcome=standing,
        can_represent=plan.can_represent if standing == BELOW else None,
        cause=plan.cause if standing == BELOW else None,
        oracle=plan.oracle,
        notes=notes,
    )
    write_json(folder / "result.json", result)
    loggers.log_result(trainer.loggers, config, accuracy, steps)
    return result, folder


@contextmanager
def _threads_for(classifier: PairClassifier, data: PairDataModule) -> Iterator[None]:
    """On small tensors, further threads only burn time in waiting for each other."""
    edges = data.batch_size * data.pair.graphs[0].edge_index.shape[1]
    is_small = edges * sum(weight.numel() for weight in classifier.parameters()) < SMALL_STEP
    threads = torch.get_num_threads()
    torch.set_num_threads(1 if is_small else threads)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _fit_and_test(
    trainer: Trainer, classifier: PairClassifier, data: PairDataModule, checkpoint: Path | None
) -> tuple[float, int]:
    """The accuracy of the final weights on copies never seen, and the steps trained."""
    with explained():
        trainer.fit(classifier, datamodule=data, ckpt_path=checkpoint)
        steps = int(trainer.callback_metrics["steps"])
        trainer.limit_test_batches = 1.0  # which fast_dev_run lowers
        trainer.test(classifier, datamodule=data, verbose=False)
    return float(trainer.callback_metrics["test_accuracy"]), steps


def _claim_folder(config: RunConfig, checkpoint: Path | None) -> Path:
    """A resumed run stays in its folder."""
    if checkpoint is not None and checkpoint.resolve().parent.name == "checkpoints":
        folder = Path(os.path.relpath(checkpoint.resolve().parents[1]))
    else:
        folder = new_version_folder(config.training.logs)
    writable_folder(last_checkpoint(writable_folder(folder)).parent)
    write_text(folder / "config.yaml", OmegaConf.to_yaml(config.composed))
    slurm.claim(folder)
    return folder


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
        callbacks.append(LastCheckpoint(folder, stop.has_received))
    return make_trainer(
        training,
        logger=loggers.make_loggers(config, folder) or False,
        callbacks=[*ours, stop, *callbacks],
        default_root_dir=folder,
    )


def _interrupted(trainer: Trainer, folder: Path, stop: SystemExit) -> Interrupted:
    cause: int = signal.SIGTERM if isinstance(stop, SIGTERMException) else signal.SIGINT
    cause = stop.number if isinstance(stop, Signalled) else cause
    if not trainer.is_global_zero:
        return Interrupted("", cause)
    if cause not in (signal.SIGTERM, signal.SIGINT) and slurm.requeue():
        return Interrupted("The job is requeued, and will resume by itself.", cause)
    last = last_checkpoint(folder)
    advice = f"Resume with ckpt_path={last}" if last.exists() else "No epoch had finished."
    return Interrupted(advice, cause)
