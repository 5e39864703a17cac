"""What a model separates, beside what the oracle allows it."""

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

# By whether a pair is separated, and whether that is allowed.
STATES: dict[Any, State] = {
    (True, True): State.GOOD,
    (True, False): State.BAD,
    (False, False): State.NEUTRAL,
}
LEARNED = "learned"
DROWNED = 3e-3  # relative; hard pairs then differ by less than training in float32 scales up


@dataclass(frozen=True)
class PairCheck(Separation):
    oracle: Ruling
    pair: Any = unstored()

    @property
    def beats_the_bound(self) -> bool:
        has_learned = getattr(self, "trained", None) == LEARNED
        return bool(self.separated or has_learned) and not self.oracle.distinguishable


@dataclass(frozen=True, kw_only=True)
class TrainedPairCheck(PairCheck):
    accuracy: float | None
    trained: str


def built_in_pairs() -> dict[str, Pair]:
    return {
        **{f"kchains_{k}": kchains(k) for k in (2, 4)},
        **{name: counterexample(name) for name in COUNTEREXAMPLES},
        **{f"rotsym_{fold}": rotsym(fold) for fold in (2, 3, 5, 10)},
        **{name: polyhedra(name) for name in SOLIDS},
    }


def section(more_pairs: Mapping[str, Pair], training: Training | None) -> Section:
    """With `training`, the network is also trained on each pair."""
    checks = dict[str, TrainedPairCheck | PairCheck]
    return Section("pairs", checks, partial(measure, more_pairs, training), blocks=blocks)


def measure(
    more_pairs: Mapping[str, Pair],
    training: Training | None,
    subject: NetworkSubject,
    earlier: Card,
) -> tuple[dict[str, PairCheck], list[Finding]]:
    checks: dict[str, PairCheck] = {}
    remarks, unreliable, missed = _offset(subject), [], []
    ours = {name: for_cutoff(pair, subject.bound.cutoff) for name, pair in built_in_pairs().items()}
    for name, pair in {**ours, **more_pairs}.items():
        if any(graph.periodic for graph in pair.graphs) and not follows_shift(subject):
            checks[name] = PairCheck(None, None, None, ruling(pair, subject.bound), pair)
            remarks.append(f"{name} is periodic, and skipped.")
            continue
        reader = subject.with_equivariant_readout if pair.oriented else subject
        oracle = ruling(pair, reader.bound)
        if name in more_pairs:  # the built-in ones are small
            reader = reader.suited_to(pair, oracle)
        checks[name] = PairCheck(**vars(separation(reader, pair)), oracle=oracle, pair=pair)
        is_blind = not checks[name].separated and not is_drowned(reader, checks[name])
        if checks[name].separated is None:
            unreliable.append(name)
        elif oracle.distinguishable and is_blind:
            text = f"It gives one output to both graphs of {name}, which its bound tells apart."
            shown = difference(pair.about, pair, reader.bound)
            missed.append(Finding(name, Kind.BLIND_SPOT, text, [shown]))
        if training is not None:
            progress.stage(f"Training on {name}")
            checks[name], found = _trained(checks[name], subject, pair, training)
            remarks += found
    findings = [*missed, *notes(dict.fromkeys(remarks))]
    if unreliable and not earlier.texts(Kind.VIOLATION):  # which would explain it
        text = f"Copies of one graph disagree, or give no output, on {some_of(unreliable)}."
        findings.append(Finding("unreliable", Kind.WARNING, text))
    return checks, findings


def blocks(checks: dict[str, PairCheck]) -> list[Block]:
    header = ["Pair", "IGWL", "GWL", "allowed", "separated", "distance", "spread"]
    if any(isinstance(check, TrainedPairCheck) for check in checks.values()):
        header.append("trained")
    rows = []
    for name, check in checks.items():
        verdicts = [_verdict(check.oracle, test) for test in ("igwl", "gwl")]
        if order := check.oracle.lowest_order:
            verdicts = ["-", f"tensor order ≥ {order}"]
        allowed = check.oracle.distinguishable
        answer = Cell(ANSWERS[check.separated], STATES.get((check.separated, allowed), State.WEAK))
        numbers = scientific(check.distance), scientific(check.spread)
        row = [name, *verdicts, ANSWERS[allowed], answer, *numbers, getattr(check, "trained", "")]
        rows.append(row[: len(header)])
    return [Table(header, rows)]


def _verdict(oracle: Ruling, test: str) -> str:
    never = f"> {oracle.periodic_depth}" if test == "gwl" and oracle.periodic_depth else "never"
    return never if (iteration := oracle.verdicts.get(test, "-")) is None else str(iteration)


def _trained(
    check: PairCheck, subject: NetworkSubject, pair: Pair, training: Training
) -> tuple[TrainedPairCheck, list[str]]:
    from app.training.tasks.pair.fitting import score  # Lightning is slow to import
    from app.training.tasks.pair.plan import PairPlan

    plan = PairPlan(subject.model, pair, training)
    try:
        scores = score(plan.model, pair, plan.training)
    except Diverged:
        return TrainedPairCheck(**vars(check), accuracy=None, trained="NaN in training"), []
    [accuracy] = scores.accuracies
    trained = LEARNED if accuracy == 1 else diagnosis(plan.can_represent)
    if accuracy < 1 and plan.can_represent and plan.cause:
        trained = "can represent, but lost to precision"
    return TrainedPairCheck(**vars(check), accuracy=accuracy, trained=trained), scores.notes


def _offset(subject: NetworkSubject) -> list[str]:
    graph = generic_graphs()[-1]
    shaken = displaced(graph, np.random.default_rng(0).normal(scale=0.3, size=graph.pos.shape))
    change = separation(subject, Pair((graph, shaken)))
    if not change.separated or (change.distance or 0) > DROWNED:
        return []
    return [
        f"Shaking a structure changes its output by only {change.distance:.0e} of its size, as "
        "under a large constant offset. float32 may lack the precision to train on that: subtract "
        "the offset, or set trainer.precision=64-true."
    ]
