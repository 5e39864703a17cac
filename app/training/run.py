"""One training run, from the overrides to its folder under lightning_logs/."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import SIGTERMException
from omegaconf import OmegaConf

from app.config import Config, build_config, flattened, model_name, parse_overrides
from app.errors import Diverged, InputError, Interrupted
from app.models.separation import awake_networks, separation
from app.oracle.bound import BELOW, outcome
from app.storage import new_version_folder, writable_folder, write_json
from app.training import checkpoints
from app.training.callbacks import EpochBar, OracleCallback
from app.training.classifier import PairClassifier
from app.training.data import TEST_GRAPHS
from app.training.fitting import fit_and_score, make_classifier, make_trainer
from app.training.quiet import silence_libraries
from app.training.stopping import StopTogether


def run(overrides: Sequence[str]) -> dict[str, Any] | None:
    """Train, score and write `result.json`. Of several processes, only the first has a result."""
    silence_libraries()
    settings = parse_overrides(overrides)
    if sweeps := [key for key in ("model", "data", "seed") if isinstance(settings.get(key), list)]:
        raise InputError(f"One run takes one {sweeps[0]}. For several, use `gwl table`.")
    path = (
        None if settings.get("ckpt_path") is None else Path(str(settings["ckpt_path"])).expanduser()
    )
    saved = None if path is None else checkpoints.read_checkpoint(path)
    config = (
        build_config(settings) if saved is None else checkpoints.resumed_config(saved, settings)
    )
    classifier = make_classifier(config, [config["seed"]])
    if saved is not None:
        checkpoints.require_match(saved, classifier)
    oracle = OracleCallback(classifier.data.pair, classifier.bound)
    make_trainer(config)  # bad settings must not leave an empty folder behind

    folder = _folder(config, path)
    trainer = _trainer(config, folder, oracle, None if saved is None else saved["global_step"])
    try:
        [accuracy], steps = fit_and_score(trainer, classifier, path)
    except SystemExit as stop:  # how Lightning ends on Ctrl-C and SIGTERM
        raise _interrupted(trainer, folder, stop) from stop
    except Diverged:
        if trainer.is_global_zero:  # one message is enough
            raise
    if not trainer.is_global_zero:
        return None
    if trainer.logger is not None:
        hyperparameters = {key: value for key, value in flattened(config) if key != "ckpt_path"}
        trainer.logger.log_hyperparams(hyperparameters, {"test_accuracy": accuracy}, steps)
        trainer.logger.finalize("success")
    result = _result(classifier, accuracy, oracle.ruling, steps)
    write_json(folder / "result.json", result)
    return result | {"folder": str(folder)}


def _folder(config: Config, checkpoint: Path | None) -> Path:
    """A resumed run stays in its folder. Only the first process writes there."""
    logs = Path(str(config["trainer"]["default_root_dir"] or ".")).expanduser() / "lightning_logs"
    if getattr(rank_zero_only, "rank", 0) > 0:
        return logs
    if checkpoint is not None and checkpoint.resolve().parent.name == "checkpoints":
        folder = Path(os.path.relpath(checkpoint.resolve().parents[1]))
    else:
        folder = new_version_folder(logs)
    writable_folder(writable_folder(folder) / "checkpoints")
    OmegaConf.save(config, folder / "config.yaml")
    return folder


def _trainer(config: Config, folder: Path, oracle: OracleCallback, step: int | None) -> Trainer:
    wants = config["trainer"].get
    logger = TensorBoardLogger(
        folder.parent, "", folder.name, default_hp_metric=False, purge_step=step
    )
    return make_trainer(
        config,
        logger=bool(wants("logger", True)) and logger,
        plugins=[checkpoints.AtomicCheckpointIO()],
        callbacks=[
            oracle,
            StopTogether(),
            *([EpochBar()] if wants("enable_progress_bar", True) else []),
            *(
                [checkpoints.save_every_epoch(folder)]
                if wants("enable_checkpointing", True)
                else []
            ),
        ],
    )


def _result(
    classifier: PairClassifier, accuracy: float, ruling: dict[str, Any], steps: int
) -> dict[str, Any]:
    model, pair, solved = classifier.config["model"], classifier.data.pair, accuracy == 1
    standing, can_represent = outcome(solved, ruling["distinguishable"]), None
    if standing == BELOW:
        can_represent = separation(awake_networks(model, pair.oriented), pair).separated
    return {
        "model": model_name(model),
        "pair": pair.name,
        "steps": steps,
        "test_graphs": TEST_GRAPHS,
        "accuracy": accuracy,
        "solved": solved,
        "outcome": standing,
        "can_represent": can_represent,
        "oracle": ruling,
    }


def _interrupted(trainer: Trainer, folder: Path, stop: SystemExit) -> Interrupted:
    last = folder / "checkpoints" / "last.ckpt"
    advice = f"Resume with ckpt_path={last}" if last.exists() else "No epoch had finished."
    cause = signal.SIGTERM if isinstance(stop, SIGTERMException) else signal.SIGINT
    return Interrupted(advice if trainer.is_global_zero else "", cause)
