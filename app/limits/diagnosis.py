"""What holds one model back on one data set, and what each change to it would gain."""

from dataclasses import replace

import numpy as np

from app.limits.comparison import WORTH_IT, Comparison
from app.limits.ladder import Ladder, Misses
from app.limits.noise import force_between_pieces, noise_in
from app.limits.result import Change, Limits, Step
from app.limits.sample import FOLDS
from app.linear.ladder.rungs import Rung

MUCH_OF_THE_ERROR = 0.5  # of the best fit's RMSE
AXES = ("cutoff", "depth", "order", "body_order")  # the limits that a rung's four settings can be


def limits_of(ladder: Ladder, present: Rung, is_told: bool = False) -> Limits:
    """`present` is one of the ladder's rungs. `is_told` says if that model reads the states."""
    comparison = Comparison(ladder)
    step = comparison.step(present)
    changes = [_along(limit, present, comparison) for limit in AXES]
    changes.append(_with_twice_the_data(step, comparison))
    if not is_told:
        changes.append(_when_told_the_state(step, comparison))
    possible = sorted(filter(None, changes), key=lambda change: -change.gain)
    best = ladder.best_on_forces()
    noise = noise_in(ladder, best)
    beyond_reach = None if noise.evidence else _beyond_reach(ladder, best)

    limit = possible[0].limit if possible[0].gain >= WORTH_IT else None
    if limit in (None, "data") and beyond_reach is not None:
        limit = "cutoff"
    elif limit in (None, "data") and noise.evidence is not None:
        is_negligible = comparison.share_removed(noise.forces_rmse or 0, 0) < WORTH_IT
        limit = limit if is_negligible else "noise"
    return Limits(
        present=step, limit=limit, changes=possible, noise=noise, beyond_reach=beyond_reach
    )


def _along(limit: str, present: Rung, comparison: Comparison) -> Change | None:
    """To the cheapest rung that is about as good as any with more of this one setting."""
    ladder = comparison.ladder
    larger = [rung for rung in ladder.rungs if rung.contains(present)]
    larger = [rung for rung in larger if _axis(present, rung) == limit]
    if not larger:
        return None
    chosen = comparison.cheapest(larger, WORTH_IT / 2)
    gain = comparison.gain(ladder.misses(present), ladder.misses(chosen))
    return Change(limit, gain, comparison.step(present), comparison.step(chosen))


def _axis(present: Rung, larger: Rung) -> str | None:
    """The one setting in which they differ. From distances to angles, the body order rises."""
    settings = zip(AXES, present, larger, strict=True)
    differing = [axis for axis, before, after in settings if before != after]
    if differing == ["order", "body_order"] and not present.order:
        return "body_order"
    return differing[0] if len(differing) == 1 else None


def _with_twice_the_data(present: Step, comparison: Comparison) -> Change:
    """The loss of a linear fit falls as a + b / n with the amount of data n."""
    ladder = comparison.ladder
    with_all = ladder.misses(present.rung)
    with_less = ladder.with_less_data(present.rung)
    folds = FOLDS - 1
    excess = 0.0  # b / n, for the folds that a fit was trained on
    if comparison.gain(with_less, with_all):
        excess = min((folds - 1) * (with_less.error**2 - with_all.error**2), with_all.error**2)
    of_the_whole_set = ladder.sample.share * folds / FOLDS
    now, doubled = (
        np.sqrt(with_all.error**2 - excess + excess * of_the_whole_set / times) for times in (1, 2)
    )
    gain = comparison.share_removed(now, doubled)
    return Change("data", gain, present, _scaled(present, 1 - gain))


def _when_told_the_state(present: Step, comparison: Comparison) -> Change | None:
    ladder = comparison.ladder
    if not ladder.design.needs_state.any():
        return None
    untold = ladder.without_the_state(present.rung)
    gain = comparison.gain(untold, ladder.misses(present.rung))
    return Change("state", gain, comparison.step(present.rung, untold), present)


def _beyond_reach(ladder: Ladder, best: Misses) -> float | None:
    """Only where it is much of what the best fit leaves."""
    forces_rmse = ladder.forces_rmse(best)
    if not forces_rmse:
        return None
    between_pieces = force_between_pieces(ladder.sample)
    return between_pieces if between_pieces > MUCH_OF_THE_ERROR * forces_rmse else None


def _scaled(step: Step, factor: float) -> Step:
    forces = None if step.forces_rmse is None else factor * step.forces_rmse
    return replace(
        step, energy_rmse=factor * step.energy_rmse, forces_rmse=forces, error=factor * step.error
    )
