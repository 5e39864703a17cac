"""How a pair of the suite that a network misses gets its cause.

There are two sources of evidence.

1. The oracle predicts a cause from what was measured: the network's bound, its body order, and its
   error of rotation. See `predicted_cause`.
2. The network was rebuilt with one setting raised at a time, and tried on its misses
   (`trials.py`). A trial that separates the pair shows which limit was in the way.

Where they disagree, the trial wins.
"""

from dataclasses import replace

from app.audit.card import Card
from app.audit.network.trials import has_fixed_reach
from app.families.suite.catalogue import SuitePair, demands, is_allowed
from app.oracle.bound import Bound
from app.oracle.demands import Cause
from app.subjects.network import NetworkSubject
from app.subjects.upgrades import stated_order


def cause_of_miss(entry: SuitePair, bound: Bound, card: Card) -> Cause:
    """Say why the network gives both graphs of a pair one output.

    Args:
        entry: The pair that it misses.
        bound: The result of `bound_for_causes`.
        card: The card, with its sections up to the trials.

    Returns:
        The predicted cause if a trial confirms it, or if no trial separates the pair. Otherwise
        the cause of the first trial that does.
    """
    predicted = predicted_cause(entry, bound, card)
    cures = [cause for cause, trial in card["trials"].items() if entry.pair.name in trial.gained]
    if not cures or predicted in cures:
        return predicted
    return cures[0]


def predicted_cause(entry: SuitePair, bound: Bound, card: Card) -> Cause:
    """The cause by the oracle alone. The first rule that applies decides."""
    # Mirror images are one structure to a network that keeps reflection.
    if entry.group == "SO3" and bound.group == "O3":
        return Cause.GROUP

    # In reach: the best network with as many hops, which is GWL, would separate the pair.
    is_in_reach = is_allowed(entry, replace(bound, test="gwl", message_order=None))
    # Drowned: rotated copies of one graph differ so much that a difference may be hidden.
    is_drowned = entry.pair.name in card["suite"][entry.axis].drowned
    if is_in_reach and is_drowned:
        return Cause.ROTATION_ERROR

    # A global model has no limit of hops or order to blame.
    if not bound.local:
        return Cause.ARCHITECTURE

    if not is_in_reach:
        if has_fixed_reach(card):  # more layers would not help
            return Cause.REACH
        if is_drowned:  # its error hides which order it has, so only the lack of hops is certain
            return Cause.DEPTH

    # What is left is depth, tensor order or body order. The oracle sees which the pair lacks.
    return demands(entry, bound.group).cause(bound, card["body_order"])


def bound_for_causes(subject: NetworkSubject, card: Card) -> Bound:
    """The measured bound, with the tensor order that the network's layers have.

    The two differ only at one hop. No message has passed a tensor on by then, so the pairs measure
    order 0 whatever the layers are, and a miss for lack of depth would be blamed on the order.
    """
    measured: Bound = card["measured_bound"]
    if measured.hops > 1 or measured.message_order is None:
        return measured
    order = stated_order(subject)
    if order:
        return replace(measured, message_order=order)
    # Only messages that carry at least vectors let deeper copies of it separate k-chains.
    if any(depth.layers for depth in card["min_layers"].values()):
        return replace(measured, message_order=1)
    return replace(measured, message_order=0)
