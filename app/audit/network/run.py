"""A network's audit: its sections, in the order in which they run."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from app.audit.card import Card, Section
from app.audit.network import (
    body_order,
    bound,
    chirality,
    depth,
    fold,
    gradients,
    measured_bound,
    misses,
    pairs,
    receptive_field,
    robustness,
    suite,
    summary,
    symmetry,
    tensor_order,
    trials,
)
from app.audit.network.figure import card_figure, card_plots
from app.config.schema import Training
from app.errors import InputError
from app.geometry.graph import Pair
from app.oracle.demands import Cause
from app.report.blocks import Figure, Kind
from app.stored import Json
from app.subjects.invariance import require_signal
from app.subjects.network import NetworkSubject


def sections(more_pairs: Mapping[str, Pair], training: Training | None) -> list[Section]:
    """The sections in the order in which they run. Each may read those before it.

    Args:
        more_pairs: The user's pairs, by name.
        training: The settings with which to train on each pair too, or None.
    """
    return [
        # Is it sound?
        receptive_field.SECTION,
        symmetry.SECTION,
        gradients.SECTION,
        robustness.SECTION,
        # What does it separate?
        pairs.section(more_pairs, training),
        depth.SECTION,
        body_order.SECTION,
        tensor_order.SECTION,
        chirality.SECTION,
        fold.SECTION,
        suite.SECTION,
        # Which bound is that, and why does it miss the rest?
        measured_bound.SECTION,
        bound.SECTION,
        trials.SECTION,
        misses.SECTION,
        summary.SECTION,
    ]


class NetworkCard(Card):
    """The card of a network."""

    def as_dict(self) -> Json:
        """In the JSON, the count of each cause stands beside the suite's axes."""
        causes = None
        if self["misses"] is not None:
            causes = self["misses"].counts()
        return super().as_dict() | {"suite": self["suite"] | {"causes": causes}}

    def first_step(self) -> str:
        """What the reader should do. Without a fault, it is the change that gained most."""
        has_fault = self.texts(Kind.VIOLATION) or self.texts(Kind.WARNING)
        # Larger first weights are an experiment of ours, and no setting that a user could give.
        settings = [trial for cause, trial in self["trials"].items() if cause != Cause.FADING]
        useful = [trial for trial in settings if trial.gained]
        if has_fault or not useful:
            return super().first_step()
        best = max(useful, key=lambda trial: len(trial.gained)).setting
        return f"For {self['model']} to tell more structures apart, use {best}. It shows no fault."

    def curves(self) -> Figure:
        return Figure("Its symmetries, its depth and its score.", partial(card_plots, self))

    def picture(self) -> Any:
        return card_figure(self)


def audit_network(
    subject: NetworkSubject, more_pairs: Mapping[str, Pair], training: Training | None
) -> Card:
    """Measure every section of a network's card.

    Args:
        subject: The network, as `app.subjects.resolve.network` gives it.
        more_pairs: The user's pairs, by name.
        training: The settings with which to train on each pair too, or None.
    """
    if training and subject.trained:
        raise InputError("train would have no effect on weights that are trained already.")
    require_signal(subject)
    about = {
        "model": subject.model.name,
        "num_layers": subject.model.num_layers,
        "arguments": subject.arguments,
        "bound": subject.bound,
    }
    return NetworkCard(sections(more_pairs, training), about).measured(subject)
