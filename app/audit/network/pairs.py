"""What a network separates of the textbook pairs and the user's, beside what its bound allows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from app.audit.card import Card, Section
from app.config.schema import Training
from app.errors import Diverged
from app.families.counterexamples import COUNTEREXAMPLES, counterexample
from app.families.kchains import kchains
from app.families.orientations import SOLIDS, polyhedra, rotsym
from app.families.suite.cutoffs import for_cutoff
from app.geometry.graph import Pair
from app.geometry.motion import displaced
from app.oracle.bound import Ruling, ruling
from app.report import progress
from app.report.blocks import Block, Cell, Finding, Kind, State, Table, notes
from app.report.structures import difference
from app.report.wording import ANSWERS, diagnosis, scientific, some_of
from app.stored import unstored
from app.subjects.invariance import follows_shift
from app.subjects.network import NetworkSubject
from app.subjects.probes import generic_graphs
from app.subjects.separation import Separation, is_drowned, separation

LEARNED = "learned"
SHAKE = 0.3  # Å, of each coordinate: a change that any network should see clearly
# Relative. If that shake changes the output by less, hard pairs differ by less than training in
# float32 can scale up.
FAINT_CHANGE = 3e-3


@dataclass(frozen=True)
class PairCheck(Separation):
    """Whether the network separates a pair, with what the `oracle` allows it there."""

    oracle: Ruling
    pair: Any = unstored()

    @property
    def beats_the_bound(self) -> bool:
        has_learned = isinstance(self, TrainedPairCheck) and self.trained == LEARNED
        return bool(self.separated or has_learned) and not self.oracle.distinguishable


@dataclass(frozen=True, kw_only=True)
class TrainedPairCheck(PairCheck):
    """The check of a pair on which the network was also trained.

    Attributes:
        accuracy: From 0 to 1, where 0.5 is chance. None if the training diverged.
        trained: The outcome in words: `LEARNED`, or why it did not learn.
    """

    accuracy: float | None
    trained: str


def built_in_pairs() -> dict[str, Pair]:
    """The textbook pairs on which every network is audited, by name."""
    pairs = {}
    for k in (2, 4):
        pairs[f"kchains_{k}"] = kchains(k)
    for name in COUNTEREXAMPLES:
        pairs[name] = counterexample(name)
    for fold in (2, 3, 5, 10):
        pairs[f"rotsym_{fold}"] = rotsym(fold)
    for name in SOLIDS:
        pairs[name] = polyhedra(name)
    return pairs


def section(more_pairs: Mapping[str, Pair], training: Training | None) -> Section:
    """Make the section.

    Args:
        more_pairs: The user's pairs by name, which follow the built-in ones.
        training: The settings with which to train on each pair too, or None.
    """
    value_type = dict[str, TrainedPairCheck | PairCheck]
    return Section("pairs", value_type, partial(measure, more_pairs, training), blocks=blocks)


def measure(
    more_pairs: Mapping[str, Pair],
    training: Training | None,
    subject: NetworkSubject,
    earlier: Card,
) -> tuple[dict[str, PairCheck], list[Finding]]:
    """Check each pair. A reliable miss of a pair that its bound allows is a blind spot."""
    pairs = {}
    for name, pair in built_in_pairs().items():
        pairs[name] = for_cutoff(pair, subject.bound.cutoff)
    pairs.update(more_pairs)

    checks: dict[str, PairCheck] = {}
    findings = []
    unreliable = []
    remarks = _remarks_on_an_offset(subject)
    for name, pair in pairs.items():
        if any(graph.periodic for graph in pair.graphs) and not follows_shift(subject):
            checks[name] = PairCheck(None, None, None, ruling(pair, subject.bound), pair)
            remarks.append(f"{name} is periodic, and skipped.")
            continue

        network = subject
        if pair.oriented:  # only tensor features can show an orientation
            network = subject.with_equivariant_readout
        oracle = ruling(pair, network.bound)
        if name in more_pairs:  # the built-in ones are small
            network = network.suited_to(pair, oracle)
        check = PairCheck(**vars(separation(network, pair)), oracle=oracle, pair=pair)

        if check.separated is None:
            unreliable.append(name)
        elif oracle.distinguishable and not check.separated and not is_drowned(network, check):
            text = f"It gives one output to both graphs of {name}, which its bound tells apart."
            shown = difference(pair.about, pair, network.bound)
            findings.append(Finding(name, Kind.BLIND_SPOT, text, [shown]))

        if training is not None:
            progress.stage(f"Training on {name}")
            check, training_notes = _trained(check, subject, pair, training)
            remarks += training_notes
        checks[name] = check

    findings += notes(dict.fromkeys(remarks))  # each remark once
    if unreliable and not earlier.texts(Kind.VIOLATION):  # a violation would explain it
        text = f"Copies of one graph disagree, or give no output, on {some_of(unreliable)}."
        findings.append(Finding("unreliable", Kind.WARNING, text))
    return checks, findings


def blocks(checks: dict[str, PairCheck]) -> list[Block]:
    header = ["Pair", "IGWL", "GWL", "allowed", "separated", "distance", "spread"]
    was_trained = any(isinstance(check, TrainedPairCheck) for check in checks.values())
    if was_trained:
        header.append("trained")
    rows = []
    for name, check in checks.items():
        row: list[str | Cell] = [
            name,
            *_verdicts(check.oracle),
            ANSWERS[check.oracle.distinguishable],
            Cell(ANSWERS[check.separated], _state(check)),
            scientific(check.distance),
            scientific(check.spread),
        ]
        if isinstance(check, TrainedPairCheck):
            row.append(check.trained)
        elif was_trained:  # this pair was skipped
            row.append("")
        rows.append(row)
    return [Table(header, rows)]


def _state(check: PairCheck) -> State:
    is_allowed = check.oracle.distinguishable
    if check.separated is None:
        return State.WEAK
    if check.separated and is_allowed:
        return State.GOOD
    if check.separated:
        return State.BAD
    if is_allowed:
        return State.WEAK
    return State.NEUTRAL


def _verdicts(oracle: Ruling) -> list[str]:
    """The cells of the columns IGWL and GWL."""
    if oracle.lowest_order:
        return ["-", f"tensor order ≥ {oracle.lowest_order}"]
    return [_verdict(oracle, "igwl"), _verdict(oracle, "gwl")]


def _verdict(oracle: Ruling, test: str) -> str:
    iteration = oracle.verdicts.get(test, "-")
    if iteration is not None:
        return str(iteration)
    if test == "gwl" and oracle.periodic_depth:
        return f"> {oracle.periodic_depth}"
    return "never"


def _trained(
    check: PairCheck, subject: NetworkSubject, pair: Pair, training: Training
) -> tuple[TrainedPairCheck, list[str]]:
    """Train on the pair, and return the check with the outcome, and the run's notes."""
    from app.training.tasks.pair.fitting import score  # Lightning is slow to import
    from app.training.tasks.pair.plan import PairPlan

    plan = PairPlan(subject.model, pair, training)
    try:
        scores = score(plan.model, pair, plan.training)
    except Diverged:
        return TrainedPairCheck(**vars(check), accuracy=None, trained="NaN in training"), []
    [accuracy] = scores.accuracies
    if accuracy == 1:
        outcome = LEARNED
    elif plan.can_represent and plan.cause:
        outcome = "can represent, but lost to precision"
    else:
        outcome = diagnosis(plan.can_represent)
    return TrainedPairCheck(**vars(check), accuracy=accuracy, trained=outcome), scores.notes


def _remarks_on_an_offset(subject: NetworkSubject) -> list[str]:
    """A remark if a large constant in its output dwarfs what depends on the geometry."""
    graph = generic_graphs()[-1]
    shake = np.random.default_rng(0).normal(scale=SHAKE, size=graph.pos.shape)
    change = separation(subject, Pair((graph, displaced(graph, shake))))
    if not change.separated or (change.distance or 0) > FAINT_CHANGE:
        return []
    return [
        f"Shaking a structure changes its output by only {change.distance:.0e} of its size, as "
        "under a large constant offset. float32 may lack the precision to train on that: subtract "
        "the offset, or set trainer.precision=64-true."
    ]
