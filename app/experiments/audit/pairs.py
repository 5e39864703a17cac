"""What a model separates, beside what the oracle allows it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from app.config.schema import Training
from app.errors import Diverged
from app.experiments.audit.probes import generic_graphs
from app.experiments.audit.section import Measured
from app.experiments.audit.symmetry import follows_shift
from app.families.counterexamples import COUNTEREXAMPLES, counterexample
from app.families.kchains import kchains
from app.families.orientations import SOLIDS, polyhedra, rotsym
from app.geometry.graph import Pair
from app.geometry.motion import displaced
from app.oracle.bound import Ruling, ruling
from app.report.wording import diagnosis
from app.subjects.network import NetworkSubject
from app.subjects.separation import Separation, separation

LEARNED = "learned"
DROWNED = 3e-3  # relative; hard pairs then differ by less than training in float32 scales up


@dataclass(frozen=True)
class PairCheck(Separation):
    oracle: Ruling


@dataclass(frozen=True)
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


def measure(
    subject: NetworkSubject,
    more_pairs: Mapping[str, Pair],
    training: Training | None,
    announce: Callable[[str], None],
) -> Measured[dict[str, PairCheck]]:
    checks: dict[str, PairCheck] = {}
    notes: dict[str, None] = {}
    skipped: list[str] = []
    for name, pair in {**built_in_pairs(), **more_pairs}.items():
        if any(graph.periodic for graph in pair.graphs) and not follows_shift(subject):
            checks[name] = PairCheck(None, None, None, ruling(pair, subject.bound))
            skipped.append(name)
            continue
        reader = subject.with_equivariant_readout if pair.oriented else subject
        oracle = ruling(pair, reader.bound)
        if name in more_pairs:  # the built-in ones are small
            reader = reader.suited_to(pair, oracle)
        checks[name] = PairCheck(**vars(separation(reader, pair)), oracle=oracle)
        if training is not None:
            announce(f"Training on {name}")
            checks[name], found = _trained(checks[name], subject, pair, training)
            notes |= dict.fromkeys(found)
    unanswered = [name for name, check in checks.items() if check.separated is None]
    unreliable = ", ".join(name for name in unanswered if name not in skipped)
    disagreement = f"Copies of one graph disagree, or give no output, on {unreliable}."
    return Measured(
        checks,
        excesses=[name for name, check in checks.items() if _beats_its_bound(check)],
        symptoms=[disagreement] if unreliable else [],
        notes=[
            *notes,
            *_offset(subject),
            *(f"{name} is periodic, and skipped." for name in skipped),
        ],
    )


def _trained(
    check: PairCheck, subject: NetworkSubject, pair: Pair, training: Training
) -> tuple[TrainedPairCheck, list[str]]:
    from app.training.fitting import score  # Lightning is slow to import
    from app.training.plan import Plan

    plan = Plan(subject.model, pair, training)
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


def _beats_its_bound(check: PairCheck) -> bool:
    has_learned = isinstance(check, TrainedPairCheck) and check.trained == LEARNED
    return bool(check.separated or has_learned) and not check.oracle.distinguishable
