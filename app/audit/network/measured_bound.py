"""The weakest bound that allows all that a network was seen to do, whatever it declares."""

from collections.abc import Iterator
from dataclasses import replace

from app.audit.card import Card, Fact, Section
from app.audit.network.suite import separated_and_missed
from app.audit.network.symmetry import can_be_placed
from app.families.suite.catalogue import is_allowed
from app.oracle.bound import Bound, ruling
from app.oracle.harmonics import HIGHEST
from app.oracle.hierarchy import TESTS
from app.report.blocks import Finding
from app.report.wording import bound_phrase
from app.subjects.network import NetworkSubject
from app.subjects.reach import MOST_HOPS

# From weak to strong. Their messages carry no tensors. The directional test lies apart from IGWL.
BELOW_GWL = ("wl", "igwl_2", "igwl_3", "igwl_4", "directional", "igwl")


def measure(subject: NetworkSubject, earlier: Card) -> tuple[Bound | None, list[Finding]]:
    """Go through the bounds from weak to strong, until one allows every pair that it separated.

    The value is None where copies of one graph disagree, so that nothing was seen for certain.
    """
    if not can_be_placed(subject, earlier):
        return None, []
    if is_in_doubt(earlier):
        return _from_the_reach_alone(subject.bound, earlier), []

    suite_pairs, _ = separated_and_missed(subject, earlier)
    textbook_pairs = []
    for check in earlier["pairs"].values():
        if check.separated and not check.pair.oriented:
            textbook_pairs.append(check.pair)

    group = "O3"
    if earlier["chirality"] or any(entry.group == "SO3" for entry in suite_pairs):
        group = "SO3"  # it sees handedness

    reach = earlier["receptive_field"].measured or 0
    for bound in _from_the_weakest(subject.bound, reach, group):
        if not all(is_allowed(entry, bound) for entry in suite_pairs):
            continue
        if all(ruling(pair, bound).distinguishable for pair in textbook_pairs):
            return bound, []
    return None, []


def facts(bound: Bound | None) -> list[Fact]:
    if bound is None:
        return [("Measured bound", "unknown")]
    return [("Measured bound", bound_phrase(bound))]


SECTION = Section("measured_bound", Bound | None, measure, facts)


def is_in_doubt(card: Card) -> bool:
    """Whether its error of rotation hides more pairs than it leaves clear."""
    if card["symmetry"]["rotation"].molecule:  # it is exact on all but symmetric structures
        return False
    scores = card["suite"].values()
    hidden = sum(len(score.drowned) for score in scores)
    separated = sum(score.separated for score in scores)
    return hidden > separated


def _from_the_reach_alone(declared: Bound, card: Card) -> Bound:
    """Only the reach is certain, so no test, order or mirror image can be ruled out."""
    hops = card["receptive_field"].measured or declared.hops
    if card["symmetry"]["reflection"].ok:
        return _gwl(declared, hops, "O3")
    return _gwl(declared, hops, "SO3")


def _from_the_weakest(declared: Bound, reach: int, group: str) -> Iterator[Bound]:
    """The fewest hops come first, from the `reach` that was measured. Last is a global model."""
    if not TESTS[declared.test].local:  # its iterations are no hops, so it is not comparable
        yield replace(declared, group=group)
    if declared.local:
        for hops in range(reach, MOST_HOPS + 1):
            gwl = _gwl(declared, hops, group)
            for test in BELOW_GWL:
                if test == "directional":
                    yield replace(gwl, test=test)
                else:
                    yield replace(gwl, test=test, message_order=0)
            for order in range(1, HIGHEST + 1):
                yield replace(gwl, message_order=order)
    yield replace(_gwl(declared, declared.hops, group), local=False)


def _gwl(declared: Bound, hops: int, group: str) -> Bound:
    """GWL of any order. What the pairs do not measure, such as the cutoff, stays as declared."""
    return replace(declared, test="gwl", hops=hops, group=group, message_order=None)
