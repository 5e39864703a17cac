"""How many layers a model needs to tell k-chains apart."""

from dataclasses import dataclass

from app.audit.card import Card, Section
from app.families.kchains import kchains
from app.families.suite.cutoffs import for_cutoff
from app.oracle.verdicts import judge
from app.report.blocks import Block, Finding, Table
from app.subjects.network import NetworkSubject
from app.subjects.separation import separations

CHAINS = range(2, 9)
MAX_LAYERS = 8


@dataclass(frozen=True)
class Depth:
    layers: int | None  # the fewest that separate the pair; None if `MAX_LAYERS` do not
    gwl: int | None
    reliable: bool


def measure(subject: NetworkSubject, earlier: Card) -> tuple[dict[str, Depth], list[Finding]]:
    if not subject.can_be_rebuilt:
        return {}, []
    pairs = {k: subject.as_seen(for_cutoff(kchains(k), subject.bound.cutoff)) for k in CHAINS}
    gwl = {k: judge(pair).iterations["gwl"] for k, pair in pairs.items()}
    depths = {k: Depth(None, gwl[k], reliable=True) for k in CHAINS}
    for layers in range(1, MAX_LAYERS + 1):
        found = separations(subject.with_layers(layers), list(pairs.values())) if pairs else []
        for k, one in zip(list(pairs), found, strict=True):
            if one.separated is not False:
                depths[k] = Depth(one.separated and layers, gwl[k], reliable=bool(one.separated))
                del pairs[k]
    return {str(k): depth for k, depth in depths.items()}, []


def blocks(chains: dict[str, Depth]) -> list[Block]:
    needed = [str(row.gwl or "never") for row in chains.values()]
    found = [str(row.layers or ("-" if row.reliable else "?")) for row in chains.values()]
    keys = {"-": f"no difference seen within {MAX_LAYERS} layers", "?": "unreliable"}
    title = "Fewest layers that separate k-chains"
    title += "".join(f" ({mark} is {text})" for mark, text in keys.items() if mark in found)
    return (
        [Table(["k", *chains], [["GWL", *needed], ["this model", *found]], title)] if chains else []
    )


SECTION = Section("min_layers", dict[str, Depth], measure, blocks=blocks)
