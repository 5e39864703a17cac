"""Whether training or the architecture holds a fit back, by the ladder of linear fits."""

from collections.abc import Sequence

from app.errors import InputError
from app.files.frame import Frame
from app.files.keys import ENERGY
from app.files.targets import Target
from app.limits.diagnosis import limits_of
from app.limits.ladder import Ladder
from app.limits.result import Limits, Step
from app.limits.sample import LONGEST_CUTOFF, drawn
from app.limits.wording import Wording
from app.linear.ladder.rungs import LAYERS, MAX_ORDER, Rung
from app.oracle.bound import Bound
from app.oracle.hierarchy import TESTS
from app.report.wording import in_mev
from app.training.tasks.energy.result import Errors

UNDERTRAINED = 1.25  # times the error of a linear fit that sees no more than the network


def rung_of(bound: Bound) -> Rung:
    """The largest rung that a bound allows, as far as the ladder goes."""
    assert bound.cutoff is not None
    layers = min(max(bound.hops, 1), LAYERS[-1]) if TESTS[bound.key].local else 1
    order = MAX_ORDER if bound.message_order is None else min(bound.message_order, MAX_ORDER)
    if bound.test == "igwl_2" or not order:
        return Rung(bound.cutoff, layers, 0, 2)
    if bound.message_order is None and bound.test != "gwl":  # it sees angles, and passes no tensors
        layers = 1
    return Rung(bound.cutoff, layers, order, 3 if bound.test == "igwl_3" else 4)


def measured_limits(frames: Sequence[Frame], bound: Bound, is_told: bool) -> Limits | None:
    """None where the frames are too few, or beyond the ladder's limits.

    Args:
        frames: The training frames.
        bound: The network's, with its cutoff.
        is_told: Whether the network gets all in which the frames' states differ.
    """
    present = rung_of(bound)
    if present.cutoff > LONGEST_CUTOFF or not bound.local:  # no rung stands for a global model
        return None
    try:
        sample = drawn(frames, Target(ENERGY, ENERGY), present.cutoff, len(frames))
    except InputError:
        return None
    return limits_of(Ladder(sample, sample.cutoffs(present.cutoff)), present, is_told)


def is_undertrained(errors: Errors, limits: Limits) -> bool:
    """`errors` are the network's, on held-out frames of the training file."""
    linear = _comparable(limits)
    if errors.forces_rmse is not None and linear.forces_rmse is not None:
        return errors.forces_rmse > UNDERTRAINED * linear.forces_rmse
    return errors.energy_rmse > UNDERTRAINED * linear.energy_rmse


def sentences(limits: Limits, undertrained: bool, test: Errors, validation: Errors) -> list[str]:
    """Where the test errors suggest another verdict, it came from the validation frames."""
    wording = Wording()
    comparison = f"A linear fit that sees no more misses by {wording.errors(_comparable(limits))}"
    if is_undertrained(test, limits) != undertrained:
        error = f"{in_mev(validation.energy_rmse)} meV a frame"
        if validation.forces_rmse is not None:
            error = f"{in_mev(validation.forces_rmse)} meV/Å"
        comparison += f" on frames like the training ones, and the network by {error}"
    if undertrained:
        lines = [f"{comparison}, so training holds it back. Give it more epochs or width first."]
    else:
        lines = [f"{comparison}, so there is no sign that training holds it back."]
    lines.append(f"{wording.first_change(limits)} gwl advise compares all settings.")
    if limits.limit in ("noise", "state") or limits.beyond_reach:
        lines += wording.beyond_any_model(limits)
    return lines


def _comparable(limits: Limits) -> Step:
    """A network that is not told the state is held against the fit that is not either."""
    untold = [change.before for change in limits.changes if change.limit == "state"]
    return untold[0] if untold else limits.present
