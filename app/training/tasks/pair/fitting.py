"""The classifier and its data from a config, and training for a score alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from app.config.schema import ModelConfig, Training
from app.geometry.graph import Pair
from app.training.precision import weights_dtype
from app.training.quiet import silence_libraries
from app.training.tasks.pair.classifier import PairClassifier
from app.training.tasks.pair.data import PairDataModule
from app.training.tasks.pair.ensemble import SeedEnsemble
from app.training.trainer import fit_for_a_score, hardware_notes


@dataclass(frozen=True)
class Scores:
    accuracies: list[float]  # of each seed's final weights, on copies never seen
    notes: list[str]


def make_modules(
    model: ModelConfig,
    pair: Pair,
    training: Training,
    kind: Callable[..., PairClassifier] = PairClassifier,
) -> tuple[PairClassifier, PairDataModule]:
    recipe, precision = training.recipe, training.precision
    classifier = kind(
        model.as_dict(),
        lr=recipe.lr,
        standardise=recipe.standardise,
        seed=training.seed,
        equivariant=pair.oriented,
        precision=precision,
    )
    seen = classifier.bound.as_seen(pair)
    data = PairDataModule(seen, training.seed, recipe.batch_size, weights_dtype(precision))
    classifier.calibrate(data.calibration_batch())  # sizes the head, and finds a broken model
    return classifier, data


def score(model: ModelConfig, pair: Pair, training: Training, seeds: int = 1) -> Scores:
    """Train from fresh weights without logs, checkpoints or validation."""
    silence_libraries()
    ensemble, data = make_modules(
        model, pair, training, partial(SeedEnsemble, seeds=seeds, pair=pair)
    )
    trainer = fit_for_a_score(ensemble, data, training, limit_val_batches=0)
    accuracies = ensemble.accuracy.compute().reshape(-1).tolist()
    return Scores(accuracies, hardware_notes(training, trainer))
