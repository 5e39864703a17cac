"""How many hops a model really looks, measured from its pooled outputs alone."""

from dataclasses import dataclass, replace

import numpy as np

from app.experiments.audit.probes import generic_graphs, with_bonds_alone
from app.experiments.audit.section import Measured
from app.families.shapes import chain, circle, plain
from app.geometry.graph import Graph, Pair
from app.oracle.hierarchy import TESTS
from app.report.wording import counted
from app.subjects.network import NetworkSubject
from app.subjects.separation import separation
from app.subjects.subject import Subject

BEYOND = 2  # hops past the declared ones that are still measured


@dataclass(frozen=True)
class ReceptiveField:
    """None stands where the controls fail, and for the hops of a model that is not local."""

    ok: bool | None
    declared: int
    measured: int | None
    uses_given_edges: bool | None


def measure(subject: NetworkSubject) -> Measured[ReceptiveField]:
    declared = subject.bound.hops
    is_local = not TESTS[subject.bound.test].on_request  # else its iterations are no hops
    measured = hops_heard(subject, declared + BEYOND) if is_local else None
    is_within, cutoff = None if measured is None else measured <= declared, subject.bound.cutoff
    if cutoff is None:
        keeps_to_its_graph = given_edges = _uses_given_edges(subject, bool(measured))
    else:
        hears_strangers = separation(subject, beyond_cutoff(cutoff)).separated
        keeps_to_its_graph, given_edges = (
            None if hears_strangers is None else not hears_strangers,
            False,
        )
    field = ReceptiveField(
        keeps_to_its_graph and (is_within if is_local else True), declared, measured, given_edges
    )
    violations = []
    if keeps_to_its_graph is False and cutoff is None:
        violations = [
            "Ignores the given edges: it mixes all nodes, or builds a graph of its own. For that, "
            "declare model.bound.cutoff."
        ]
    elif keeps_to_its_graph is False:
        violations = [f"Hears atoms beyond the cutoff of {cutoff:g} Å that its bound declares."]
    elif measured and field.ok is False:
        reach = counted(measured, "hop")
        violations = [
            f"Its receptive field is at least {reach}, and its bound declares {declared}."
        ]
    return Measured(field, violations)


def _uses_given_edges(subject: Subject, passes_messages: bool) -> bool | None:
    hears_strangers = separation(subject, moved_components()).separated
    hears_edges = separation(subject, rewired()).separated
    if hears_strangers is None or hears_edges is None:
        return None
    return not hears_strangers and (hears_edges or not passes_messages)


def hops_heard(subject: NetworkSubject, most: int) -> int | None:
    """A node that looks t hops hears two marks that are up to 2t hops apart."""
    far = 2 * most + 1
    for distance in range(far - 1, 0, -1):
        pair = with_bonds_alone(marked_helices(distance, far), subject)
        heard = separation(subject, pair).separated
        if heard is not False:
            return None if heard is None else (distance + 1) // 2
    return 0


def marked_helices(distance: int, far: int) -> Pair:
    """Two marks on a uniform helix, `distance` or `far` hops apart, and `far` from its ends.

    The pooled outputs differ only if some node hears both marks, whatever follows the pooling.
    """

    def helix(marks: list[int]) -> Graph:
        steps = np.arange(3 * far + 1)
        marked = np.isin(steps, marks)
        pos = circle(70.0 * steps) * np.where(marked, 1.3, 0.8)[:, None]
        pos[:, 2] = 0.6 * steps
        return replace(chain(pos), z=np.where(marked, 8, 6))

    return Pair((helix([far, far + distance]), helix([far, 2 * far])))


def moved_components() -> Pair:
    """Two unconnected bent chains, close together in two ways. No edge can tell them apart."""
    part, edges = np.array([(0, 0, 0), (1, 0, 0), (1.4, 1, 0)]), [(0, 1), (1, 2), (3, 4), (4, 5)]
    near, askew = np.add(part, (0, 0, 0.8)), np.add(part[:, [1, 2, 0]], (0.3, 0.4, 1.3))
    return Pair((plain([*part, *near], edges), plain([*part, *askew], edges)))


def beyond_cutoff(cutoff: float) -> Pair:
    """Two dimers in a line, just out of each other's reach or far out of it."""
    near, far = (
        plain(np.outer(cutoff * np.array([-0.5, 0, gap, gap + 0.5]), [1, 0, 0]), [(0, 1), (2, 3)])
        for gap in (1.01, 4)
    )
    return Pair((near, far))


def rewired() -> Pair:
    """The same points with other edges."""
    graph = generic_graphs()[0]
    return Pair((graph, replace(chain(graph.pos), z=graph.z)))
