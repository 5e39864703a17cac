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
from app.report.blocks import Figure, Kind
from app.stored import Json
from app.subjects.invariance import require_signal
from app.subjects.network import NetworkSubject


def sections(more_pairs: Mapping[str, Pair], training: Training | None) -> list[Section]:
    first = receptive_field, symmetry, gradients, robustness
    later = depth, body_order, tensor_order, chirality, fold, suite
    last = measured_bound, bound, trials, misses, summary
    on_pairs = pairs.section(more_pairs, training)
    return [*(one.SECTION for one in first), on_pairs, *(one.SECTION for one in (*later, *last))]


class NetworkCard(Card):
    def as_dict(self) -> Json:
        causes = self["misses"] and self["misses"].counts()
        return super().as_dict() | {"suite": self["suite"] | {"causes": causes}}

    def first_step(self) -> str:
        """Without a fault, it is the change that was seen to gain most."""
        gains = {trial.setting: len(trial.gained) for trial in self["trials"].values()}
        if self.texts(Kind.VIOLATION) or self.texts(Kind.WARNING) or not any(gains.values()):
            return super().first_step()
        best = max(gains, key=gains.__getitem__)
        return f"For {self['model']} to tell more structures apart, use {best}. It shows no fault."

    def curves(self) -> Figure:
        return Figure("Its symmetries, its depth and its score.", partial(card_plots, self))

    def picture(self) -> Any:
        return card_figure(self)


def audit_network(
    subject: NetworkSubject, more_pairs: Mapping[str, Pair], training: Training | None
) -> Card:
    if training and subject.trained:
        raise InputError("train would have no effect on weights that are trained already.")
    require_signal(subject)
    about = {"model": subject.model.name, "num_layers": subject.model.num_layers}
    about |= {"arguments": subject.arguments, "bound": subject.bound}
    return NetworkCard(sections(more_pairs, training), about).measured(subject)
