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
    """How well a model has learnt a pair.

    Attributes:
        accuracies: From 0 to 1, of each seed's final weights on copies that it has never seen.
        notes: Where the hardware made the run differ from its config.
    """

    accuracies: list[float]
    notes: list[str]


def make_modules(
    model: ModelConfig,
    pair: Pair,
    training: Training,
    classifier_class: Callable[..., PairClassifier] = PairClassifier,
) -> tuple[PairClassifier, PairDataModule]:
    """Build a classifier with fresh weights, and the data that it trains on.

    Args:
        model: The network.
        pair: The two graphs. A network with a cutoff of its own gets them with the edges it sees.
        training: The recipe, the seed and the precision.
        classifier_class: `PairClassifier`, or anything that takes its arguments.
    """
    recipe = training.recipe
    classifier = classifier_class(
        model.as_dict(),
        lr=recipe.lr,
        standardise=recipe.standardise,
        seed=training.seed,
        equivariant=pair.oriented,
        precision=training.precision,
    )
    pair_as_seen = classifier.bound.as_seen(pair)
    dtype = weights_dtype(training.precision)
    data = PairDataModule(pair_as_seen, training.seed, recipe.batch_size, dtype)
    classifier.calibrate(data.calibration_batch())  # sizes the head, and finds a broken model
    return classifier, data


def score(model: ModelConfig, pair: Pair, training: Training, seeds: int = 1) -> Scores:
    """Train a model on a pair from fresh weights and test it, with no logs, files or validation.

    Args:
        model: The network, as `PairPlan.model` gives it.
        pair: The two graphs.
        training: The settings, as `PairPlan.training` gives them.
        seeds: How many networks to train at once. Their seeds count up from that of `training`.
    """
    silence_libraries()
    ensemble_class = partial(SeedEnsemble, seeds=seeds, pair=pair)
    ensemble, data = make_modules(model, pair, training, ensemble_class)
    trainer = fit_for_a_score(ensemble, data, training, limit_val_batches=0)
    accuracies = ensemble.accuracy.compute().reshape(-1).tolist()
    return Scores(accuracies, hardware_notes(training, trainer))
