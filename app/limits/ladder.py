"""Ridge fits of every rung, each scored on frames that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from app.geometry.graph import Array
from app.limits.design import Design
from app.limits.sample import FOLDS, Sample
from app.linear.ladder.rungs import Rung, all_rungs
from app.report import progress

RIDGES = 10.0 ** np.arange(-4, 4)  # of which the best on one rung serves for all
RUNG_FOR_THE_RIDGE = Rung(5.0, 1, 2, 4)
SPLINE_RIDGE = 1e-3  # times that of the other columns
WORST_FRAME = 9  # times the loss that three in four frames stay under
JITTER = 1e-10  # of the diagonal, so that rounding cannot make a matrix indefinite


@dataclass(frozen=True)
class Misses:
    """Of one fit, on the frames that it did not see.

    Attributes:
        rows: The prediction less the label, for each row of the design and with its weight.
        losses: For each frame, the sum of their squares.
    """

    rows: Array
    losses: Array

    @property
    def error(self) -> float:
        """One figure for labels and forces together: the root of the mean loss."""
        return float(np.sqrt(self.losses.mean()))


class Ladder:
    """Its fits are made as they are asked for.

    Args:
        sample: The frames.
        cutoffs: In Å, rising.
    """

    def __init__(self, sample: Sample, cutoffs: list[float]) -> None:
        self.sample = sample
        self.cutoffs = cutoffs
        self.rungs = all_rungs(cutoffs)
        self.design = Design.of(sample, cutoffs)
        self._fits: dict[Rung, Misses] = {}
        self._fold = sample.folds[self.design.frame]
        self._grams = []
        self._moments = []
        progress.stage("Summing the rows", FOLDS)
        for fold in range(FOLDS):
            rows = self.design.rows[self._fold == fold].astype(float)
            self._grams.append(rows.T @ rows)
            self._moments.append(rows.T @ self.design.labels[self._fold == fold])
            progress.advance()
        self._gram = sum(self._grams[1:], self._grams[0])
        self._ridge = self._best_ridge()

    def misses(self, rung: Rung) -> Misses:
        """A class of networks holds all smaller ones, so it does as well as the best of those."""
        return self.fit(self.best_within(rung))

    def best_within(self, rung: Rung) -> Rung:
        contained = filter(rung.contains, self.rungs)
        return min(contained, key=lambda smaller: self.fit(smaller).error)

    def best_so_far(self) -> Rung:
        """Of all that have been fitted."""
        return min(self._fits, key=lambda rung: self._fits[rung].error)

    def best_on_forces(self) -> Misses:
        """Of all fits so far. The one with the least loss may trade forces for energies."""
        return min(self._fits.values(), key=lambda misses: self.forces_rmse(misses) or 0)

    def fit(self, rung: Rung) -> Misses:
        """With all the columns of this rung."""
        if rung not in self._fits:
            progress.advance()
            chain = [rung._replace(cutoff=cutoff) for cutoff in self.cutoffs]
            self._fits |= zip(chain, self._solved(chain, self._ridge), strict=True)
        return self._fits[rung]

    def without_the_state(self, rung: Rung) -> Misses:
        """For a model that is not told the charge, the spin or the head."""
        return self._solved([self.best_within(rung)], self._ridge, is_told=False)[0]

    def with_less_data(self, rung: Rung) -> Misses:
        """Trained on one fold fewer."""
        return self._solved([self.best_within(rung)], self._ridge, folds_left_out=2)[0]

    def label_rmse(self, misses: Misses) -> float:
        """Of a frame's label, such as its energy in eV."""
        frames = len(self.sample.frames)
        return _rms(misses.rows[:frames] / self.design.weight[:frames])

    def forces_rmse(self, misses: Misses) -> float | None:
        """In eV/Å, where each frame counts with all its atoms."""
        if not self.sample.has_forces:
            return None
        frames = len(self.sample.frames)
        squares = np.bincount(self.design.frame[frames:], misses.rows[frames:] ** 2, frames)
        atoms = self.sample.sizes * [len(chosen) > 0 for chosen in self.sample.chosen]
        return float(np.sqrt(np.average(squares, weights=atoms)))

    def missed_forces(self, misses: Misses) -> list[Array]:
        """For each frame `[chosen atoms, 3]`, in eV/Å."""
        frames = len(self.sample.frames)
        forces = (misses.rows / self.design.weight)[frames:].reshape(-1, 3)
        return np.split(forces, np.cumsum(list(map(len, self.sample.chosen)))[:-1])

    @cached_property
    def nothing(self) -> Misses:
        """Of the composition alone, with no forces."""
        labels = self.design.labels
        return Misses(-labels, np.bincount(self.design.frame, labels**2))

    def _best_ridge(self) -> float:
        """From the middle of `RIDGES`, walk on while the error falls."""
        errors: dict[int, float] = {}

        def error(place: int) -> float:
            if place not in errors:
                errors[place] = self._solved([RUNG_FOR_THE_RIDGE], RIDGES[place])[0].error
            return errors[place]

        place = len(RIDGES) // 2 - 1
        for step in (-1, 1):
            while 0 <= place + step < len(RIDGES) and error(place + step) < error(place):
                place += step
        return float(RIDGES[place])

    def _solved(
        self, chain: Sequence[Rung], ridge: float, is_told: bool = True, folds_left_out: int = 1
    ) -> list[Misses]:
        """For rungs that differ only in their cutoff, rising.

        With the columns sorted by cutoff, each one's Cholesky factor is a corner of the last one's.
        """
        design = self.design
        is_used = (design.rungs <= chain[-1]).all(axis=1) & (is_told | ~design.needs_state)
        used = np.flatnonzero(is_used)
        used = used[np.argsort(design.rungs[used, 0], kind="stable")]
        is_in_rung = design.rungs[used, :1] <= [rung.cutoff for rung in chain]
        block = np.ix_(used, used)
        total = self._gram[block]
        prior = ridge * np.where(design.is_spline[used], SPLINE_RIDGE, 1)
        total[np.diag_indices_from(total)] += prior + JITTER * total.diagonal()

        misses = np.empty((len(design.labels), len(chain)))
        for fold in range(FOLDS):
            left_out = [(fold + step) % FOLDS for step in range(folds_left_out)]
            gram = total - sum(self._grams[number][block] for number in left_out)
            moments = np.delete(self._moments, left_out, axis=0).sum(axis=0)
            factor = cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
            halfway = solve_triangular(factor, moments[used], lower=True, check_finite=False)
            coefficients = np.zeros((design.rows.shape[1], len(chain)), np.float32)
            coefficients[used] = solve_triangular(
                factor, halfway[:, None] * is_in_rung, lower=True, trans="T", check_finite=False
            )
            is_held_out = self._fold == fold
            predicted = design.rows[is_held_out] @ coefficients
            misses[is_held_out] = predicted - design.labels[is_held_out, None]
        return [self._capped(rows) for rows in misses.T]

    def _capped(self, rows: Array) -> Misses:
        """On a frame unlike all others a linear fit can miss by any amount, and a network not.

        So a frame counts with at most `WORST_FRAME` times the usual loss for labels of its size.
        """
        frame = self.design.frame
        losses = np.bincount(frame, rows**2)
        size = np.maximum(self.nothing.losses, np.median(self.nothing.losses)) + 1e-300
        most = size * min(WORST_FRAME * np.quantile(losses / size, 0.75), 1)
        capped = np.minimum(losses, most)
        return Misses(rows * np.sqrt(capped / np.maximum(losses, 1e-300))[frame], capped)


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
