"""How many layers a network needs to tell k-chains apart."""

from dataclasses import dataclass

from app.audit.card import Card, Section
from app.families.kchains import kchains
from app.families.suite.cutoffs import for_cutoff
from app.oracle.verdicts import judge
from app.report.blocks import Block, Finding, Table
from app.subjects.network import NetworkSubject
from app.subjects.separation import separations

CHAIN_LENGTHS = range(2, 9)  # k, in atoms
MAX_LAYERS = 8  # GWL needs 5 for the longest chain


@dataclass(frozen=True)
class Depth:
    """What one pair of k-chains takes.

    Attributes:
        layers: The fewest with which the network separates the pair. None if `MAX_LAYERS` do not,
            or if the measurement is not reliable.
        gwl: The iteration at which GWL separates it, or None for never.
        reliable: Whether moved copies of one chain got one output.
    """

    layers: int | None
    gwl: int | None
    reliable: bool


def measure(subject: NetworkSubject, earlier: Card) -> tuple[dict[str, Depth], list[Finding]]:
    """Rebuild it with 1, 2, 3... layers until each pair is separated. The keys are k."""
    if not subject.can_be_rebuilt:
        return {}, []
    open_pairs = {}
    depths = {}
    for k in CHAIN_LENGTHS:
        pair = subject.as_seen(for_cutoff(kchains(k), subject.bound.cutoff))
        open_pairs[str(k)] = pair
        depths[str(k)] = Depth(None, judge(pair).iterations["gwl"], reliable=True)

    for layers in range(1, MAX_LAYERS + 1):
        if not open_pairs:
            break
        results = separations(subject.with_layers(layers), list(open_pairs.values()))
        for key, result in zip(list(open_pairs), results, strict=True):
            if result.separated is None:
                depths[key] = Depth(None, depths[key].gwl, reliable=False)
                del open_pairs[key]
            elif result.separated:
                depths[key] = Depth(layers, depths[key].gwl, reliable=True)
                del open_pairs[key]
    return depths, []


def blocks(chains: dict[str, Depth]) -> list[Block]:
    if not chains:
        return []
    of_gwl = [str(depth.gwl or "never") for depth in chains.values()]
    of_the_model = [_layers_text(depth) for depth in chains.values()]
    title = "Fewest layers that separate k-chains"
    if "-" in of_the_model:
        title += f" (- is no difference seen within {MAX_LAYERS} layers)"
    if "?" in of_the_model:
        title += " (? is unreliable)"
    return [Table(["k", *chains], [["GWL", *of_gwl], ["this model", *of_the_model]], title)]


def _layers_text(depth: Depth) -> str:
    if depth.layers:
        return str(depth.layers)
    if depth.reliable:
        return "-"
    return "?"


SECTION = Section("min_layers", dict[str, Depth], measure, blocks=blocks)
