"""Whether a network tells a graph from its mirror image."""

from app.audit.card import Card, Fact, Section
from app.geometry.graph import Pair
from app.geometry.motion import MIRROR, rotated
from app.report.wording import ANSWERS
from app.subjects.network import NetworkSubject
from app.subjects.probes import generic_graphs
from app.subjects.separation import separation


def measure(subject: NetworkSubject, earlier: Card) -> tuple[bool | None, list]:
    graph = generic_graphs()[-1]
    return separation(subject, Pair((graph, rotated(graph, MIRROR)))).separated, []


def facts(sees_it: bool | None) -> list[Fact]:
    return [("Sees chirality", ANSWERS[sees_it])]


SECTION = Section("chirality", bool | None, measure, facts)
