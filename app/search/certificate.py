"""What makes a pair a counterexample to a model, checked without the weights of the search."""

from dataclasses import dataclass, replace

from scipy.spatial.distance import pdist

from app.geometry.graph import Graph, Pair
from app.geometry.neighbours import CLOSEST, connect
from app.oracle.bound import Bound, Ruling, ruling
from app.oracle.demands import Cause, Demands
from app.oracle.hierarchy import TESTS
from app.subjects.network import NetworkSubject
from app.subjects.separation import Separation, is_drowned, separation
from app.subjects.upgrades import stated_order

# Å. The oracle must tell a pair apart at the first, or the difference is too small to matter.
TOLERANCES = (0.02, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Margins:
    """How clear a counterexample is.

    Attributes:
        tolerance: In Å, the largest of `TOLERANCES` at which the bound's test separates the pair.
        closest_atoms: The shortest distance in either structure, in Å.
        distance: Between the two outputs, relative, at the worst of the fresh weights.
        spread: The same over moved copies of one graph, which is rounding.
    """

    tolerance: float | None
    closest_atoms: float
    distance: float | None
    spread: float | None


@dataclass(frozen=True)
class Confusion:
    """Two structures on which the model's outputs are equal.

    Attributes:
        pair: The two, with the edges that the model uses.
        oracle: What the model's bound allows on them.
        margins: How clear the case is.
        cause: Why the model confuses them. None if its bound's test does so too.
        remedy: A setting with which the rebuilt network separates them.
    """

    pair: Pair
    oracle: Ruling
    margins: Margins
    cause: Cause | None
    remedy: str | None = None

    @property
    def is_certified(self) -> bool:
        """Whether the oracle clearly tells the two apart, and no atoms overlap."""
        return self.margins.tolerance is not None and self.margins.closest_atoms >= CLOSEST

    @property
    def atoms(self) -> int:
        """The number of atoms in both structures together."""
        return sum(len(graph) for graph in self.pair.graphs)


def confusion(pair: Pair, fresh: NetworkSubject) -> Confusion | None:
    """Check a candidate of the search.

    Args:
        pair: Two structures that the search's weights confuse.
        fresh: The network, with weights that the search never saw.

    Returns:
        None if the fresh weights tell the two apart, or if they are one structure.
    """
    first, second = pair.graphs
    pair = fresh.as_seen(replace(pair, graphs=(_reconnected(first), _reconnected(second))))
    measured = separation(fresh, pair)
    if measured.separated is not False:
        return None
    if ruling(replace(pair, tolerance=TOLERANCES[0]), fresh.bound).verdicts["isomorphic"]:
        return None

    oracle = ruling(pair, fresh.bound)
    tolerance = _largest_tolerance(pair, of_any_order(fresh.bound))
    closest_atoms = float(min(pdist(graph.pos).min() for graph in pair.graphs))
    margins = Margins(tolerance, closest_atoms, measured.distance, measured.spread)
    if tolerance is None:
        return Confusion(pair, oracle, margins, cause=None)
    return Confusion(pair, oracle, margins, _cause(pair, oracle, measured, fresh))


def of_any_order(bound: Bound) -> Bound:
    """The bound without its tensor order, since a pair that needs a higher one is a find too."""
    if TESTS[bound.test].message_order is not None:
        return replace(bound, test="gwl", message_order=None)
    return replace(bound, message_order=None)


def _reconnected(graph: Graph) -> Graph:
    """Atoms have moved, so edges that came from a cutoff are found again."""
    if graph.cutoff:
        return connect(graph, graph.cutoff)
    return graph


def _largest_tolerance(pair: Pair, bound: Bound) -> float | None:
    """In Å, up to which the bound allows the pair. None if that is below all `TOLERANCES`."""
    largest = None
    for tolerance in (pair.tolerance, *TOLERANCES):
        if not ruling(replace(pair, tolerance=tolerance), bound).distinguishable:
            break
        if tolerance >= TOLERANCES[0]:
            largest = tolerance
    return largest


def _cause(pair: Pair, oracle: Ruling, measured: Separation, fresh: NetworkSubject) -> Cause:
    """The cause by the oracle. `remedies.py` overrules it if a rebuilt network shows another."""
    if is_drowned(fresh, measured):
        return Cause.ROTATION_ERROR
    if not oracle.local:  # a global model has no limit of hops or order to blame
        return Cause.ARCHITECTURE
    if not oracle.distinguishable:  # its bound allows the pair only without its tensor order
        return Cause.ORDER
    bound = fresh.bound
    if bound.test == "gwl":  # its constructor may have an order that its bound does not declare
        bound = replace(bound, message_order=stated_order(fresh))
    if Demands(pair, oracle.group).cause(bound) == Cause.ORDER:
        return Cause.ORDER
    return Cause.ARCHITECTURE
