"""The report card: every section's measurement of one subject, and their findings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.config.blame import CodeError
from app.config.schema import Arguments, Training
from app.errors import InputError
from app.experiments.audit import (
    body_order,
    chirality,
    depth,
    fold,
    gradients,
    pairs,
    receptive_field,
    robustness,
    suite,
    symmetry,
    tensor_order,
)
from app.experiments.audit.depth import Depth
from app.experiments.audit.gradients import Gradients
from app.experiments.audit.pairs import PairCheck
from app.experiments.audit.probes import generic_graphs
from app.experiments.audit.receptive_field import ReceptiveField
from app.experiments.audit.robustness import Robustness
from app.experiments.audit.section import Measured
from app.experiments.audit.summary import summary
from app.experiments.audit.symmetry import Symmetry
from app.families.suite.score import AxisScore
from app.geometry.graph import Pair
from app.oracle.bound import Bound
from app.report.wording import counted, some_of
from app.subjects.network import NetworkSubject
from app.subjects.subject import ROUNDING


@dataclass(frozen=True)
class Card:
    """The content of `audit.json`."""

    model: str
    num_layers: int
    arguments: Arguments  # of the constructor
    bound: Bound
    symmetry: dict[str, Symmetry]
    gradients: Gradients
    robustness: dict[str, Robustness]
    receptive_field: ReceptiveField
    pairs: dict[str, PairCheck]
    suite: dict[str, AxisScore]
    min_layers: dict[str, Depth]
    body_order: int | None
    tensor_order: int | None
    chirality: bool | None
    highest_fold: int | None
    violations: list[str]
    warnings: list[str]
    notes: list[str]
    summary: str


def report_card(
    subject: NetworkSubject,
    more_pairs: Mapping[str, Pair],
    training: Training | None = None,
    announce: Callable[[str], None] = lambda stage: None,
) -> Card:
    sections: dict[str, Callable[[NetworkSubject], Measured]] = {
        "symmetry": symmetry.measure,
        "gradients": gradients.measure,
        "robustness": robustness.measure,
        "receptive_field": receptive_field.measure,
        "pairs": partial(
            pairs.measure, more_pairs=more_pairs, training=training, announce=announce
        ),
        "suite": suite.measure,
        "min_layers": depth.measure,
        "body_order": body_order.measure,
        "tensor_order": tensor_order.measure,
        "chirality": chirality.measure,
        "highest_fold": fold.measure,
    }
    if training and subject.trained:
        raise InputError("train would have no effect on weights that are trained already.")
    require_signal(subject)
    measured = {}
    for key, measure in sections.items():
        announce(f"Measuring {key.replace('_', ' ')}")
        measured[key] = measure(subject)
    violations = [text for section in measured.values() for text in section.violations]
    beaten = [name for section in measured.values() for name in section.excesses]
    if beaten and not measured["symmetry"].violations:  # which would explain it
        violations.append(f"Beats its bound on {some_of(beaten)}.")
    warnings = [text for section in measured.values() for text in section.warnings]
    if not violations:
        warnings += [text for section in measured.values() for text in section.symptoms]
    model, bound = subject.model, subject.bound
    name = f"{model.name} with {counted(model.num_layers, 'layer')}"
    return Card(
        model.name,
        model.num_layers,
        model.all_arguments(),
        bound,
        **{key: section.result for key, section in measured.items()},
        violations=violations,
        warnings=warnings,
        notes=[
            *_on_the_weights(subject),
            *(text for one in measured.values() for text in one.notes),
        ],
        summary=summary(
            name, bound, measured["pairs"].result, measured["suite"].result, bool(violations)
        ),
    )


def _on_the_weights(subject: NetworkSubject) -> list[str]:
    if subject.trained is None:
        return []
    if not subject.can_be_rebuilt:
        notes = ["The module's own weights are audited, so what needs other depths is left out."]
        rounded = (
            f"Its constants were built in float32, so {subject.rounding:.0e} counts as rounding."
        )
        return notes + [rounded] * (subject.rounding > ROUNDING)
    fresh = "other depths"
    if subject.has_equivariant_readout:
        fresh += (
            f" and the {'equivariant' if subject.trained.serves(False) else 'invariant'} readout"
        )
    return [f"The checkpoint's weights are audited, and fresh ones for {fresh}."]


def require_signal(subject: NetworkSubject) -> None:
    """A constant would pass every symmetry check and fail every pair, and prove nothing."""
    name = subject.model.name
    for values in (function(generic_graphs()) for function in subject.functions):
        if not np.isfinite(values).all():
            raise CodeError(
                f"{name} gives NaN or infinity on ordinary graphs; there is nothing to audit."
            )
        if (values == values[0]).all():
            raise CodeError(
                f"{name} gives the same output (zero, or a constant) for different graphs, even "
                "with its zero weights made random. That is no evidence of invariance."
            )
