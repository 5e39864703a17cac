"""Whether a network keeps to its declared hops, and to the edges that it is given."""

from dataclasses import dataclass, replace

import numpy as np

from app.audit.card import Card, Fact, Section
from app.families.shapes import chain, plain
from app.geometry.graph import Pair
from app.oracle.hierarchy import TESTS
from app.report.blocks import Finding, Kind, judged
from app.report.structures import as_they_are
from app.report.wording import ANSWERS, counted
from app.subjects.network import NetworkSubject
from app.subjects.probes import generic_graphs
from app.subjects.reach import MOST_HOPS, hops_heard
from app.subjects.separation import separation

BEYOND = 2  # hops past the declared ones that are tried first


@dataclass(frozen=True)
class ReceptiveField:
    """None stands where the controls fail, and for the hops of a model that is not local."""

    ok: bool | None
    declared: int
    measured: int | None
    uses_given_edges: bool | None
    local: bool = True


def measure(subject: NetworkSubject, earlier: Card) -> tuple[ReceptiveField, list[Finding]]:
    declared, cutoff = subject.bound.hops, subject.bound.cutoff
    local = TESTS[subject.bound.test].local  # else its iterations are no hops
    measured = hops_heard(subject, declared + BEYOND) if local else None
    if measured == declared + BEYOND:
        measured = hops_heard(subject, max(measured, MOST_HOPS))
    is_within = None if measured is None else measured <= declared
    if cutoff is None:
        keeps_to_its_graph = given_edges = _uses_given_edges(subject, bool(measured))
        probe = moved_components()
        text = "Ignores the given edges: it mixes all nodes, or builds a graph of its own. For "
        text += "that, declare model.bound.cutoff."
    else:
        probe, given_edges = beyond_cutoff(cutoff), False
        hears_strangers = separation(subject, probe).separated
        keeps_to_its_graph = None if hears_strangers is None else not hears_strangers
        text = f"Hears atoms beyond the cutoff of {cutoff:g} Å that its bound declares."
    ok = keeps_to_its_graph and (is_within if local else True)
    field = ReceptiveField(ok, declared, measured, given_edges, local)
    if keeps_to_its_graph is False:
        caption = "Two graphs that no message along the edges tells apart."
        shown = as_they_are(caption, dict(zip("AB", probe.graphs, strict=True)))
        return field, [Finding("edges", Kind.VIOLATION, text, [shown])]
    if measured and ok is False:
        reach = counted(measured, "hop")
        text = f"Its receptive field is at least {reach}, and its bound declares {declared}."
        return field, [Finding("receptive_field", Kind.VIOLATION, text)]
    return field, []


def facts(field: ReceptiveField) -> list[Fact]:
    reach = "unreliable" if field.measured is None else counted(field.measured, "hop")
    text = f"{reach}, {field.declared} declared" if field.local else "not local"
    return [
        ("Receptive field", judged(text, field.ok)),
        ("Uses the given edges", ANSWERS[field.uses_given_edges]),
    ]


SECTION = Section("receptive_field", ReceptiveField, measure, facts)


def _uses_given_edges(subject: NetworkSubject, passes_messages: bool) -> bool | None:
    hears_strangers = separation(subject, moved_components()).separated
    hears_edges = separation(subject, rewired()).separated
    if hears_strangers is None or hears_edges is None:
        return None
    return not hears_strangers and (hears_edges or not passes_messages)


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
