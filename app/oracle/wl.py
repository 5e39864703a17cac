"""The Weisfeiler-Leman test, which sees types and edges but no geometry."""

from collections.abc import Iterator

from app.geometry.graph import Array
from app.oracle.hashing import combine
from app.oracle.joint import JointGraph


def wl(joint: JointGraph) -> Iterator[Array]:
    """Node colours at iterations 0, 1, …:  c_i ← (c_i, {{c_j}})."""
    colours = combine(joint.z)
    while True:
        yield colours
        colours = combine(colours, joint.gather(combine(colours)[joint.neighbour]))
