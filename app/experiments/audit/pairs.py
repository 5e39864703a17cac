"""What a model separates, beside what the oracle allows it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from app.config.schema import Training
from app.errors import Diverged
from app.experiments.audit.section import Measured
from app.families.counterexamples import COUNTEREXAMPLES, counterexample
from app.families.kchains import kchains
from app.families.orientations import SOLIDS, polyhedra, rotsym
from app.geometry.graph import Pair
from app.oracle.bound import Ruling, ruling
from app.report.wording import diagnosis
from app.subjects.network import NetworkSubject
from app.subjects.separation import Separation, separation

LEARNED = "learned"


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
    for name, pair in {**built_in_pairs(), **more_pairs}.items():
        reader = subject.with_equivariant_readout if pair.oriented else subject
        checks[name] = PairCheck(
            **vars(separation(reader, pair)), oracle=ruling(pair, reader.bound)
        )
        if training is not None:
            announce(f"Training on {name}")
            checks[name], found = _trained(checks[name], subject, pair, training)
            notes |= dict.fromkeys(found)
    beaten = ", ".join(name for name, check in checks.items() if _beats_its_bound(check))
    unreliable = ", ".join(name for name, check in checks.items() if check.separated is None)
    disagreement = f"Copies of one graph disagree, or give no output, on {unreliable}."
    return Measured(
        checks,
        violations=[f"Beats its bound on {beaten}."] if beaten else [],
        symptoms=[disagreement] if unreliable else [],
        notes=list(notes),
    )


def _trained(
    check: PairCheck, subject: NetworkSubject, pair: Pair, training: Training
) -> tuple[TrainedPairCheck, list[str]]:
    from app.training.fitting import score  # Lightning is slow to import

    try:
        scores = score(subject.model, pair, training)
    except Diverged:
        return TrainedPairCheck(**vars(check), accuracy=None, trained="NaN in training"), []
    [accuracy] = scores.accuracies
    trained = LEARNED if accuracy == 1 else diagnosis(check.separated)
    return TrainedPairCheck(**vars(check), accuracy=accuracy, trained=trained), scores.notes


def _beats_its_bound(check: PairCheck) -> bool:
    has_learned = isinstance(check, TrainedPairCheck) and check.trained == LEARNED
    return bool(check.separated or has_learned) and not check.oracle.distinguishable
