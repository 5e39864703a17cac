"""Whether a network keeps to its declared hops, and to the edges that it is given."""

from dataclasses import dataclass, replace

from app.audit.card import Card, Fact, Section
from app.families.shapes import chain
from app.geometry.graph import Pair
from app.oracle.hierarchy import TESTS
from app.report.blocks import Finding, Kind, judged
from app.report.structures import as_they_are
from app.report.wording import ANSWERS, counted
from app.subjects.network import NetworkSubject
from app.subjects.probes import generic_graphs
from app.subjects.reach import MOST_HOPS, hears_across, hops_heard, own_cutoff, parts_apart
from app.subjects.separation import separation

BEYOND = 2  # hops past the declared ones that are tried first
CLOSE = 0.8  # Å; any graph that a network builds itself joins atoms this close


@dataclass(frozen=True)
class ReceptiveField:
    """None stands where the controls fail, and for the hops of a model that is not local."""

    ok: bool | None
    declared: int
    measured: int | None
    uses_given_edges: bool | None
    local: bool = True  # its iterations are hops
    is_global: bool = False  # every atom hears every other, at any distance
    cutoff: float | None = None  # Å, as measured, of a graph of its own that it has not declared


def measure(subject: NetworkSubject, earlier: Card) -> tuple[ReceptiveField, list[Finding]]:
    bound = subject.bound
    if not bound.local:
        return ReceptiveField(True, bound.hops, None, None, local=False, is_global=True), []
    gap = bound.cutoff or CLOSE
    hears_strangers = hears_across(subject, gap)
    if hears_strangers:
        return _on_another_graph(subject, parts_apart(gap))
    local = TESTS[bound.test].local
    measured = _hops(subject)
    ok = None
    if hears_strangers is not None and (measured is not None or not local):
        ok = (measured or 0) <= bound.hops
    given_edges: bool | None = False
    if bound.cutoff is None:
        given_edges = None if hears_strangers is None else _hears_edges(subject, bool(measured))
    field = ReceptiveField(ok, bound.hops, measured, given_edges, local)
    if ok is not False:
        return field, []
    reach = counted(measured or 0, "hop")
    text = f"Its receptive field is at least {reach}, and its bound declares {bound.hops}."
    field = replace(field, is_global=measured == MOST_HOPS)  # as through a virtual node
    return field, [Finding("receptive_field", Kind.VIOLATION, text)]


def on_its_own_graph(subject: NetworkSubject, field: ReceptiveField) -> NetworkSubject:
    """The later sections judge a network on the graph that it was seen to use."""
    if field.is_global and subject.bound.local:
        return subject.declaring(local=False, test="gwl", message_order=None)
    return subject if field.cutoff is None else subject.declaring(cutoff=field.cutoff)


def facts(field: ReceptiveField) -> list[Fact]:
    reach = "unreliable" if field.measured is None else counted(field.measured, "hop")
    text = f"{reach}, {field.declared} declared" if field.local else "not local"
    rows: list[Fact] = [
        ("Receptive field", judged("global" if field.is_global else text, field.ok))
    ]
    if not field.is_global:
        rows.append(("Uses the given edges", ANSWERS[field.uses_given_edges]))
    return rows


SECTION = Section("receptive_field", ReceptiveField, measure, facts, revises=on_its_own_graph)


def _on_another_graph(subject: NetworkSubject, probe: Pair) -> tuple[ReceptiveField, list[Finding]]:
    """Of a network that hears atoms which no edge joins."""
    bound = subject.bound
    cutoff = own_cutoff(subject)
    text = "Ignores the given edges"
    if bound.cutoff is not None:
        text = f"Hears atoms beyond the cutoff of {bound.cutoff:g} Å that its bound declares"
    if cutoff is None:
        field = ReceptiveField(False, bound.hops, None, False, local=False, is_global=True)
        text += ": it is a global model, in which every atom hears every other. For that, "
        text += "declare model.bound.local=false."
    else:
        measured = _hops(subject.declaring(cutoff=cutoff))
        local = TESTS[bound.test].local
        field = ReceptiveField(False, bound.hops, measured, False, local, cutoff=cutoff)
        text += f": it builds a graph of its own, up to {cutoff:g} Å. For that, "
        text += f"declare model.bound.cutoff={cutoff:g}."
    caption = "Two graphs that no message along the edges tells apart."
    shown = as_they_are(caption, dict(zip("AB", probe.graphs, strict=True)))
    return field, [Finding("edges", Kind.VIOLATION, text, [shown])]


def _hops(subject: NetworkSubject) -> int | None:
    if not TESTS[subject.bound.test].local:
        return None
    first_try = subject.bound.hops + BEYOND
    hops = hops_heard(subject, first_try)
    if hops is not None and hops >= first_try:
        return hops_heard(subject, max(first_try, MOST_HOPS))
    return hops


def _hears_edges(subject: NetworkSubject, passes_messages: bool) -> bool | None:
    hears_edges = separation(subject, rewired()).separated
    return None if hears_edges is None else hears_edges or not passes_messages


def rewired() -> Pair:
    """The same points with other edges."""
    graph = generic_graphs()[0]
    return Pair((graph, replace(chain(graph.pos), z=graph.z)))
