"""Whether a network tells a graph from its mirror image."""

from app.audit.card import Card, Fact, Section
from app.geometry.graph import Pair
from app.geometry.motion import MIRROR, rotated
from app.report.blocks import Finding
from app.report.wording import ANSWERS
from app.subjects.network import NetworkSubject
from app.subjects.probes import generic_graphs
from app.subjects.separation import separation


def measure(subject: NetworkSubject, earlier: Card) -> tuple[bool | None, list[Finding]]:
    """Try it on a graph without symmetry. The value is None if its outputs are unreliable."""
    graph = generic_graphs()[-1]
    mirror_image = rotated(graph, MIRROR)
    result = separation(subject, Pair((graph, mirror_image)))
    return result.separated, []


def facts(sees_chirality: bool | None) -> list[Fact]:
    return [("Sees chirality", ANSWERS[sees_chirality])]


SECTION = Section("chirality", bool | None, measure, facts)
