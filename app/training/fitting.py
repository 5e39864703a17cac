"""Building the three Lightning objects from a config, and the honest score."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args, get_type_hints

import torch
from lightning import Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException

from app.config import Config
from app.errors import InputError, one_line, require_choice, require_integer, require_positive
from app.geometry.graph import Pair
from app.models.loading import make_pair
from app.training.classifier import PairClassifier
from app.training.data import PairDataModule
from app.training.quiet import silence_libraries

PRECISIONS = {
    **dict.fromkeys(["32-true", "32", "bf16-mixed", "bf16", "16-mixed", "16"], torch.float32),
    **dict.fromkeys(["64-true", "64"], torch.float64),
}
NUMERIC = (int, float, bool, type(None))
OURS = ("callbacks", "plugins")


def make_classifier(
    config: Config, seeds: Sequence[int], pair: Pair | None = None
) -> PairClassifier:
    recipe, precision = config["recipe"], str(config["trainer"]["precision"])
    require_integer("seed", config["seed"], 0, 2**32)
    require_integer("trainer.max_epochs", config["trainer"]["max_epochs"], -1)
    require_choice("trainer.precision", precision, PRECISIONS)
    require_positive("recipe.lr", recipe["lr"])
    require_choice("recipe.standardise", recipe["standardise"], (True, False))
    require_integer("recipe.batch_size", recipe["batch_size"], 2 if recipe["standardise"] else 1)
    if recipe["batch_size"] > 1 and recipe["batch_size"] % 2:
        raise InputError("recipe.batch_size must be even, so that it holds both graphs equally.")
    pair = pair or make_pair(config["data"])
    data = PairDataModule(pair, config["seed"], recipe["batch_size"], PRECISIONS[precision])
    return PairClassifier(config, data, seeds)


def make_trainer(config: Config, **fixed: Any) -> Trainer:
    for key in config["trainer"].keys() & OURS:
        raise InputError(f"trainer.{key} takes Python objects, which a config cannot hold.")
    hints = get_type_hints(Trainer.__init__)
    for key, value in config["trainer"].items():  # the Trainer would fail on these only later
        hint = hints.get(key)
        if set(get_args(hint) or [hint]) <= set(NUMERIC) and not isinstance(value, NUMERIC):
            raise InputError(f"trainer.{key} takes a number, true or false, not {value!r}.")
    try:
        trainer = Trainer(**config["trainer"] | fixed, use_distributed_sampler=False)
    except (MisconfigurationException, ValueError, TypeError, RuntimeError, ImportError) as error:
        raise InputError(f"The trainer settings do not work: {one_line(error)}") from error
    if trainer.world_size > config["recipe"]["batch_size"]:
        raise InputError(
            f"{trainer.world_size} devices need a recipe.batch_size of at least as many."
        )
    return trainer


def fit_and_score(
    trainer: Trainer, classifier: PairClassifier, checkpoint: Path | None = None
) -> tuple[list[float], int]:
    """The accuracy of each seed's final weights on copies never seen, and the steps trained."""
    try:
        trainer.fit(classifier, datamodule=classifier.data, ckpt_path=checkpoint, weights_only=True)
    except MisconfigurationException as error:
        raise InputError(f"The trainer settings do not work: {error}") from error
    steps = int(trainer.callback_metrics["steps"])
    trainer.limit_test_batches = 1.0  # fewer copies could pass by luck
    trainer.test(classifier, datamodule=classifier.data, verbose=False)
    metrics, seeds = trainer.callback_metrics, range(len(classifier.accuracies))
    return [float(metrics[f"test_accuracy_{seed}"]) for seed in seeds], steps


def train_quietly(classifier: PairClassifier) -> list[float]:
    """Train without logs, checkpoints or validation, where only the score is read."""
    silence_libraries()
    off = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    trainer = make_trainer(classifier.config, **off, limit_val_batches=0)
    accuracies, _ = fit_and_score(trainer, classifier)
    return accuracies
