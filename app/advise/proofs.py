"""Where the oracle can prove why a model misses: a twist that its bound does not see."""

from collections.abc import Sequence

from app.geometry.graph import Graph
from app.limits.costs import bound_of
from app.linear.ladder.rungs import Rung
from app.oracle.orders import is_met
from app.report.blocks import Finding, Kind, Structures
from app.report.structures import motion
from app.report.wording import bound_phrase, needs_phrase
from app.scan.expressivity.findings import twist_sentence
from app.scan.expressivity.result import Twist
from app.scan.expressivity.rotors import TWIST_ANGLE, rotors
from app.scan.result import Scan


def blind_twists(scanned: Scan, present: Rung) -> list[Twist]:
    """Of a scan at the present cutoff."""
    clear = [twist for twist in scanned.twists if twist["is_clear"]]
    model = present.order, present.layers
    return [twist for twist in clear if not is_met(twist["needs"][0], *model)]


def proof(twist: Twist, graph: Graph, present: Rung, scanned: Scan) -> Finding:
    """`graph` is the structure of the twist's example frame."""
    [needs] = twist["needs"]
    cure = f"takes {needs_phrase(needs)}, or" if needs else "takes"
    text = (
        f"{twist_sentence(twist, scanned.label, scanned.label_unit)} With its two ends made "
        f"symmetric, that frame looks the same at every angle to this model's bound, "
        f"{bound_phrase(bound_of(present))}. Seeing the twist {cure} a longer cutoff."
    )
    return Finding("twist", Kind.BLIND_SPOT, text, _before_and_after(twist, graph, present.cutoff))


def _before_and_after(twist: Twist, graph: Graph, cutoff: float) -> Sequence[Structures]:
    for rotor in rotors(twist["frame"], Graph(graph.z, graph.pos), cutoff):
        if sorted(rotor.ends) == twist["atoms"]:
            labels = [f"frame {twist['frame']}, made symmetric", f"twisted by {TWIST_ANGLE:g}°"]
            caption = "This model gives these two one energy."
            return [motion(caption, labels, rotor.idealised().graphs)]
    return []
