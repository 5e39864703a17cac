"""How many layers a model needs to tell k-chains apart."""

from dataclasses import dataclass

from app.experiments.audit.section import Measured
from app.families.kchains import kchains
from app.oracle.verdicts import judge
from app.subjects.network import NetworkSubject
from app.subjects.separation import separations

CHAINS = range(2, 9)
MAX_LAYERS = 8


@dataclass(frozen=True)
class Depth:
    layers: int | None  # the fewest that separate the pair; None if `MAX_LAYERS` do not
    gwl: int | None
    reliable: bool


def measure(subject: NetworkSubject) -> Measured[dict[str, Depth]]:
    if not subject.can_be_rebuilt:
        return Measured({})
    pairs = {k: subject.as_seen(kchains(k)) for k in CHAINS}
    gwl = {k: judge(pair).iterations["gwl"] for k, pair in pairs.items()}
    depths = {k: Depth(None, gwl[k], reliable=True) for k in CHAINS}
    for layers in range(1, MAX_LAYERS + 1):
        found = separations(subject.with_layers(layers), list(pairs.values())) if pairs else []
        for k, one in zip(list(pairs), found, strict=True):
            if one.separated is not False:
                depths[k] = Depth(one.separated and layers, gwl[k], reliable=bool(one.separated))
                del pairs[k]
    return Measured({str(k): depth for k, depth in depths.items()})
