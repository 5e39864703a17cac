"""What makes a pair a counterexample to a model, checked without the weights of the search."""

from dataclasses import dataclass, replace

from scipy.spatial.distance import pdist

from app.geometry.graph import Pair
from app.geometry.neighbours import CLOSEST, connect
from app.oracle.bound import Bound, Ruling, ruling
from app.oracle.demands import Cause, Demands
from app.oracle.hierarchy import TESTS
from app.subjects.network import NetworkSubject
from app.subjects.separation import Separation, is_drowned, separation
from app.subjects.upgrades import stated_order

TOLERANCES = (0.02, 0.05, 0.1, 0.2)  # Å; the first is required


@dataclass(frozen=True)
class Margins:
    tolerance: float | None  # Å; the largest of `TOLERANCES` at which the bound's test separates it
    closest_atoms: float  # Å
    distance: float | None  # between the outputs, relative, at the worst of the fresh weights
    spread: float | None  # the same over moved copies of one graph, which is rounding


@dataclass(frozen=True)
class Confusion:
    """Two structures on which the model's outputs are equal."""

    pair: Pair
    oracle: Ruling
    margins: Margins
    cause: Cause | None  # if it is certified
    remedy: str | None = None  # a setting with which the rebuilt network separates the pair

    @property
    def is_certified(self) -> bool:
        return self.margins.tolerance is not None and self.margins.closest_atoms >= CLOSEST

    @property
    def atoms(self) -> int:
        return sum(map(len, self.pair.graphs))


def confusion(pair: Pair, fresh: NetworkSubject) -> Confusion | None:
    """None if the `fresh` weights tell the two apart, or if they are one structure."""
    first, second = (connect(one, one.cutoff) if one.cutoff else one for one in pair.graphs)
    pair = fresh.as_seen(replace(pair, graphs=(first, second)))
    measured = separation(fresh, pair)
    if measured.separated is not False:
        return None
    if ruling(replace(pair, tolerance=TOLERANCES[0]), fresh.bound).verdicts["isomorphic"]:
        return None
    oracle, any_order, largest = ruling(pair, fresh.bound), of_any_order(fresh.bound), None
    for tolerance in (pair.tolerance, *TOLERANCES):
        if not ruling(replace(pair, tolerance=tolerance), any_order).distinguishable:
            break
        largest = tolerance if tolerance >= TOLERANCES[0] else None
    closest = float(min(pdist(graph.pos).min() for graph in pair.graphs))
    margins = Margins(largest, closest, measured.distance, measured.spread)
    cause = None if largest is None else _cause(pair, oracle, measured, fresh)
    return Confusion(pair, oracle, margins, cause)


def _cause(pair: Pair, oracle: Ruling, measured: Separation, fresh: NetworkSubject) -> Cause:
    if is_drowned(fresh, measured):
        return Cause.ROTATION_ERROR
    if not oracle.local:
        return Cause.ARCHITECTURE
    bound = fresh.bound
    if bound.test == "gwl":
        bound = replace(bound, message_order=stated_order(fresh))
    if not oracle.distinguishable or Demands(pair, oracle.group).cause(bound) == Cause.ORDER:
        return Cause.ORDER
    return Cause.ARCHITECTURE


def of_any_order(bound: Bound) -> Bound:
    """A pair that a higher tensor order would separate is a find too."""
    is_gwl = TESTS[bound.test].message_order is not None
    return replace(bound, test="gwl" if is_gwl else bound.test, message_order=None)
