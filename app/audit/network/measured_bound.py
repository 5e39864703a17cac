"""The weakest bound that allows all that a network was seen to do, whatever it declares."""

from collections.abc import Iterator
from dataclasses import replace

from app.audit.card import Card, Fact, Section
from app.audit.network.suite import sorted_out
from app.audit.network.symmetry import can_be_placed
from app.families.suite.catalogue import is_allowed
from app.oracle.bound import Bound, ruling
from app.oracle.harmonics import HIGHEST
from app.oracle.hierarchy import TESTS
from app.report.blocks import Finding
from app.report.wording import bound_phrase
from app.subjects.network import NetworkSubject
from app.subjects.reach import MOST_HOPS

# From weak to strong. Their nodes hand on no tensors. The directional test lies apart from IGWL.
BELOW_GWL = ("wl", "igwl_2", "igwl_3", "igwl_4", "directional", "igwl")


def measure(subject: NetworkSubject, earlier: Card) -> tuple[Bound | None, list[Finding]]:
    """None where copies of one graph disagree, so that nothing was seen for certain."""
    if not can_be_placed(subject, earlier):
        return None, []
    of_the_suite, _ = sorted_out(subject, earlier)
    others = [
        check.pair
        for check in earlier["pairs"].values()
        if check.separated and not check.pair.oriented
    ]
    if is_in_doubt(earlier):
        return _without_a_test(subject.bound, earlier), []
    sees_hands = earlier["chirality"] or any(one.group == "SO3" for one in of_the_suite)
    group = "SO3" if sees_hands else "O3"
    for bound in _from_the_weakest(subject.bound, earlier["receptive_field"].measured or 0, group):
        if all(is_allowed(one, bound) for one in of_the_suite) and all(
            ruling(pair, bound).distinguishable for pair in others
        ):
            return bound, []
    return None, []


def facts(bound: Bound | None) -> list[Fact]:
    return [("Measured bound", "unknown" if bound is None else bound_phrase(bound))]


SECTION = Section("measured_bound", Bound | None, measure, facts)


def is_in_doubt(card: Card) -> bool:
    """Whether its error of rotation hides more pairs than it leaves clear."""
    if card["symmetry"]["rotation"].molecule:  # it is exact on all but symmetric structures
        return False
    scores = card["suite"].values()
    return sum(len(score.drowned) for score in scores) > sum(score.separated for score in scores)


def _without_a_test(declared: Bound, card: Card) -> Bound:
    """Only the reach is certain, so no test, order or mirror image can be ruled out."""
    hops = card["receptive_field"].measured or declared.hops
    group = "O3" if card["symmetry"]["reflection"].ok else "SO3"
    return _gwl(declared, hops, group)


def _from_the_weakest(declared: Bound, reach: int, group: str) -> Iterator[Bound]:
    """The fewest hops come first, from the `reach` that was measured. Last is a global model."""
    if not TESTS[declared.test].local:  # its iterations are no hops, so it is not comparable
        yield replace(declared, group=group)
    for hops in range(reach, MOST_HOPS + 1) if declared.local else ():
        least = _gwl(declared, hops, group)
        for test in BELOW_GWL:
            yield replace(least, test=test, message_order=None if test == "directional" else 0)
        for order in range(1, HIGHEST + 1):
            yield replace(least, message_order=order)
    yield replace(_gwl(declared, declared.hops, group), local=False)


def _gwl(declared: Bound, hops: int, group: str) -> Bound:
    """Of any order. What the pairs do not measure, such as the cutoff, stays as declared."""
    return replace(declared, test="gwl", hops=hops, group=group, message_order=None)
