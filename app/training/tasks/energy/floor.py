"""The floor that a bound sets on the error of the frames that are scored, and of no others."""

from dataclasses import dataclass
from math import hypot, inf

from app.files.frame import Frame
from app.geometry.graph import Array
from app.oracle.bound import Bound
from app.oracle.hierarchy import TESTS
from app.oracle.orders import is_met
from app.scan.expressivity.result import Twist
from app.scan.result import Scan
from app.scan.run import scan
from app.training.tasks.energy.data import Frames
from app.training.tasks.energy.result import Floor

LEAST_COST = 1e-3  # eV; a twist that changes the scored energies by less is not worth naming


@dataclass(frozen=True)
class Scored:
    floor: Floor
    blind_twists: list[Twist]  # each with what it costs on the scored frames


def scored(frames: Frames, numbers: Array, bound: Bound, training: Scan) -> Scored:
    """What a model under `bound` must get wrong on these frames.

    Args:
        frames: All frames of the fit.
        numbers: Those for validation, or those for the test.
        bound: The model's, with its cutoff.
        training: The scan of the training file, which shows how the energy varies along a twist.
    """
    exact = _exact_floor(frames, numbers, bound)
    blind_twists = []
    for twist in _blind_twists(bound, training):
        cost = training.twist_costs[twist["kind"]]([frames.shapes[number] for number in numbers])
        if cost > LEAST_COST:
            error = twist["cost_error"] * cost / twist["cost"]
            blind_twists.append(Twist(**{**twist, "cost": cost, "cost_error": error}))
    in_practice = max(exact, hypot(*(twist["cost"] for twist in blind_twists)))
    return Scored(Floor(exact, in_practice), blind_twists)


def _exact_floor(frames: Frames, numbers: Array, bound: Bound) -> float:
    """The frames keep as much of their states as the network is told."""
    if not bound.local:  # a global model can tell any two structures apart
        return 0.0
    as_seen = []
    for number in numbers:
        shape = frames.shapes[number]
        told = shape.inputs if bound.sees_state else {}
        as_seen.append(Frame(shape, frames.frames[number].tolerance, told))
    is_local = TESTS[bound.key].local
    test = bound.key if is_local else "gwl"
    scanned = scan(
        as_seen,
        cutoff=bound.cutoff,
        layers=max(bound.hops, 1) if is_local else None,
        label=frames.energies[numbers].tolist(),
        group=bound.group,
        tests=[test],
        within=0,
        jobs=1,
    )
    return scanned.tests.get(test, scanned.tests["gwl"])["rmse_floor"]


def _blind_twists(bound: Bound, training: Scan) -> list[Twist]:
    """Those along which the labels clearly vary, and that the bound sees only through noise."""
    test = TESTS[bound.key]
    order = inf if test.key == "gwl" else test.message_order or 0
    hops = bound.hops if test.local and bound.local else inf
    clear = [twist for twist in training.twists if twist["is_clear"]]
    return [twist for twist in clear if not is_met(twist["needs"][0], order, hops)]
