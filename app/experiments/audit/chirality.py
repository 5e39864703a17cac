"""Whether a model tells a graph from its mirror image."""

from app.experiments.audit.probes import generic_graphs
from app.experiments.audit.section import Measured
from app.geometry.graph import Pair
from app.geometry.motion import MIRROR, rotated
from app.subjects.separation import separation
from app.subjects.subject import Subject


def measure(subject: Subject) -> Measured[bool | None]:
    graph = generic_graphs()[-1]
    return Measured(separation(subject, Pair((graph, rotated(graph, MIRROR)))).separated)
