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
from app.subjects.reach import MOST_HOPS, hears_across, hops_heard, measured_cutoff, parts_apart
from app.subjects.separation import separation

EXTRA_HOPS = 2  # past the declared ones, which are tried before the costly `MOST_HOPS`
CLOSE_GAP = 0.8  # Å; any graph that a network builds itself joins atoms this close


@dataclass(frozen=True)
class ReceptiveField:
    """How far a network looks. None stands wherever its outputs are unreliable.

    Attributes:
        ok: Whether it keeps to the declared hops and edges.
        declared: The hops of its bound.
        measured: The hops that it was seen to look. Also None for a model that is not local.
        uses_given_edges: False if it builds a graph of its own.
        local: Whether its iterations are hops.
        is_global: Whether every atom hears every other, at any distance.
        cutoff: In Å, as measured, of a graph of its own that it has not declared.
    """

    ok: bool | None
    declared: int
    measured: int | None
    uses_given_edges: bool | None
    local: bool = True
    is_global: bool = False
    cutoff: float | None = None


def measure(subject: NetworkSubject, earlier: Card) -> tuple[ReceptiveField, list[Finding]]:
    """First see whether it hears atoms that no edge joins, and then count its hops."""
    bound = subject.bound
    if not bound.local:
        return ReceptiveField(True, bound.hops, None, None, local=False, is_global=True), []

    gap = bound.cutoff or CLOSE_GAP
    hears_without_edges = hears_across(subject, gap)
    if hears_without_edges:
        return _on_another_graph(subject, parts_apart(gap))
    is_reliable = hears_without_edges is not None

    local = TESTS[bound.test].local
    hops = _hops(subject)
    ok = None
    if is_reliable and not local:
        ok = True
    elif is_reliable and hops is not None:
        ok = hops <= bound.hops

    uses_given_edges = None
    if bound.cutoff is not None:
        uses_given_edges = False
    elif is_reliable:
        uses_given_edges = _uses_given_edges(subject, passes_messages=bool(hops))

    field = ReceptiveField(ok, bound.hops, hops, uses_given_edges, local)
    if ok is not False:
        return field, []
    field = replace(field, is_global=hops == MOST_HOPS)  # as through a virtual node
    reach = counted(hops or 0, "hop")
    text = f"Its receptive field is at least {reach}, and its bound declares {bound.hops}."
    return field, [Finding("receptive_field", Kind.VIOLATION, text)]


def on_its_own_graph(subject: NetworkSubject, field: ReceptiveField) -> NetworkSubject:
    """The subject for the later sections, which judge it on the graph that it was seen to use."""
    if field.is_global and subject.bound.local:
        return subject.declaring(local=False, test="gwl", message_order=None)
    if field.cutoff is not None:
        return subject.declaring(cutoff=field.cutoff)
    return subject


def facts(field: ReceptiveField) -> list[Fact]:
    if field.is_global:
        return [("Receptive field", judged("global", field.ok))]
    if not field.local:
        text = "not local"
    elif field.measured is None:
        text = f"unreliable, {field.declared} declared"
    else:
        text = f"{counted(field.measured, 'hop')}, {field.declared} declared"
    return [
        ("Receptive field", judged(text, field.ok)),
        ("Uses the given edges", ANSWERS[field.uses_given_edges]),
    ]


SECTION = Section("receptive_field", ReceptiveField, measure, facts, revises=on_its_own_graph)


def _on_another_graph(subject: NetworkSubject, probe: Pair) -> tuple[ReceptiveField, list[Finding]]:
    """The field and the violation of a network that hears atoms which no edge joins."""
    bound = subject.bound
    if bound.cutoff is None:
        text = "Ignores the given edges"
    else:
        text = f"Hears atoms beyond the cutoff of {bound.cutoff:g} Å that its bound declares"

    cutoff = measured_cutoff(subject)
    if cutoff is None:
        field = ReceptiveField(False, bound.hops, None, False, local=False, is_global=True)
        text += ": it is a global model, in which every atom hears every other. For that, "
        text += "declare model.bound.local=false."
    else:
        hops = _hops(subject.declaring(cutoff=cutoff))
        local = TESTS[bound.test].local
        field = ReceptiveField(False, bound.hops, hops, False, local, cutoff=cutoff)
        text += f": it builds a graph of its own, up to {cutoff:g} Å. For that, "
        text += f"declare model.bound.cutoff={cutoff:g}."

    near, far = probe.graphs
    caption = "Two graphs that no message along the edges tells apart."
    shown = as_they_are(caption, {"A": near, "B": far})
    return field, [Finding("edges", Kind.VIOLATION, text, [shown])]


def _hops(subject: NetworkSubject) -> int | None:
    if not TESTS[subject.bound.test].local:
        return None
    first_try = subject.bound.hops + EXTRA_HOPS
    hops = hops_heard(subject, first_try)
    if hops is not None and hops >= first_try:  # it may look further still
        return hops_heard(subject, max(first_try, MOST_HOPS))
    return hops


def _uses_given_edges(subject: NetworkSubject, passes_messages: bool) -> bool | None:
    """Whether the same atoms with other edges get another output."""
    graph = generic_graphs()[0]
    rewired = replace(chain(graph.pos), z=graph.z)
    hears_edges = separation(subject, Pair((graph, rewired))).separated
    if hears_edges is None:
        return None
    return hears_edges or not passes_messages  # without messages it uses no other edges either
