"""How many layers a model needs to tell k-chains apart."""

from dataclasses import dataclass

from app.experiments.audit.section import Measured
from app.families.kchains import kchains
from app.oracle.verdicts import judge
from app.subjects.network import NetworkSubject
from app.subjects.separation import separation

CHAINS = range(2, 9)
MAX_LAYERS = 8


@dataclass(frozen=True)
class Depth:
    layers: int | None  # the fewest that separate the pair; None if `MAX_LAYERS` do not
    gwl: int | None
    reliable: bool


def measure(subject: NetworkSubject) -> Measured[dict[str, Depth]]:
    deeper = [subject.with_layers(layers) for layers in range(1, MAX_LAYERS + 1)]
    return Measured({str(k): _depth(deeper, k) for k in CHAINS})


def _depth(deeper: list[NetworkSubject], k: int) -> Depth:
    pair = kchains(k)
    gwl = judge(pair).iterations["gwl"]
    for subject in deeper:
        separated = separation(subject, pair).separated
        if separated is None:
            return Depth(None, gwl, reliable=False)
        if separated:
            return Depth(subject.model.num_layers, gwl, reliable=True)
    return Depth(None, gwl, reliable=True)
