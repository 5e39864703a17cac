"""Which rung is worth its cost. A difference within the scatter between frames is no gain."""

from collections.abc import Sequence
from functools import cached_property
from math import hypot

import numpy as np

from app.limits.costs import step_cost
from app.limits.ladder import Ladder, Misses
from app.limits.result import Step
from app.linear.ladder.rungs import Rung

WORTH_IT = 0.1  # the share of the error that a change must remove
NEAR_THE_BEST = 0.15  # the share that the best rung may remove from the error of the advised one
NEGLIGIBLE = 0.01  # of the labels' own size; few networks get further, so smaller errors are alike
SCATTERS = 2  # standard errors, by which a gain must exceed nothing
TINY = 1e-30  # so that a block without any miss has a ratio


class Comparison:
    def __init__(self, ladder: Ladder) -> None:
        self.ladder = ladder

    def step(self, rung: Rung, misses: Misses | None = None) -> Step:
        """With the rung's own errors, unless other `misses` are given."""
        ladder = self.ladder
        misses = misses or ladder.misses(rung)
        return Step(
            *rung,
            energy_rmse=ladder.label_rmse(misses),
            forces_rmse=ladder.forces_rmse(misses),
            error=misses.error,
            cost=step_cost(rung, ladder.sample.neighbours(rung.cutoff)),
        )

    def gain(self, before: Misses, after: Misses) -> float:
        """The share of the error that is removed, or 0 if the blocks of frames do not agree."""
        blocks = self.ladder.sample.blocks
        # As ratios, or the scatter among a few hot frames would hide what all blocks agree on.
        losses = [np.bincount(blocks, misses.losses) + TINY for misses in (before, after)]
        by_block = np.log(losses[0] / losses[1])
        if by_block.mean() <= SCATTERS * by_block.std(ddof=1) / np.sqrt(len(by_block)):
            return 0.0
        return max(self.share_removed(before.error, after.error), 0.0)

    def share_removed(self, before: float, after: float) -> float:
        return 1 - hypot(after, self._negligible) / hypot(before, self._negligible)

    def cheapest(self, rungs: Sequence[Rung], slack: float) -> Rung:
        """The cheapest of these rungs from which the best of them gains under `slack`."""
        misses = {rung: self.ladder.misses(rung) for rung in rungs}
        best = min(misses.values(), key=lambda each: each.error)
        near = [rung for rung in rungs if self.gain(misses[rung], best) < slack]
        good_enough = min(near, key=self._cost)
        return next(filter(good_enough.contains, near))  # which may cost the same

    def _cost(self, rung: Rung) -> float:
        return step_cost(rung, self.ladder.sample.neighbours(rung.cutoff))

    @cached_property
    def _negligible(self) -> float:
        nothing = self.ladder.nothing
        return NEGLIGIBLE * (self.ladder.forces_rmse(nothing) or nothing.error) + 1e-12
