"""Ridge regression with cross-validation, where every row is predicted by a fit without its fold.

The coefficients minimise Σ ((label − row · c) / noise)² + Σ (c / prior)². Each fold's normal
equations are those of all rows less its own, so all folds together cost little more than one fit.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from app.geometry.graph import Array

DRAWS = 32  # from the posterior. They give a prediction's uncertainty to about an eighth
JITTER = 1e-11  # of the diagonal, so that rounding cannot make a matrix indefinite


@dataclass(frozen=True)
class Fits:
    """One fit for each fold, which has not seen that fold.

    Attributes:
        coefficients: `[folds, columns, targets]`.
        deviations: Draws from the posterior less its mean, `[folds, columns, DRAWS]`.
    """

    coefficients: Array
    deviations: Array

    def predict(self, rows: Array, fold: Array) -> tuple[Array, Array]:
        """Held-out predictions `[…, targets]`, and their standard deviations `[…]`.

        Args:
            rows: `[items, …, columns]`.
            fold: The fold of each item.
        """
        targets = self.coefficients.shape[2]
        values = np.empty((*rows.shape[:-1], targets + DRAWS))
        for number in np.unique(fold):
            chosen = rows[fold == number]
            vectors = np.hstack([self.coefficients[number], self.deviations[number]])
            products = chosen.reshape(-1, rows.shape[-1]) @ vectors.astype(rows.dtype)
            values[fold == number] = products.reshape(*chosen.shape[:-1], -1)
        return values[..., :targets], np.sqrt(np.mean(values[..., targets:] ** 2, axis=-1))


@dataclass(frozen=True)
class NormalEquations:
    """What each fold adds to XᵀX, `[folds, columns, columns]`, and to Xᵀy, `[…, targets]`."""

    gram: Array
    moments: Array

    @classmethod
    def of(cls, rows: Array, labels: Array, noise: Array, fold: Array, folds: int) -> Self:
        """Sum the rows, each divided by its noise.

        Args:
            rows: `[rows, columns]`.
            labels: `[rows, targets]`. Each target gets a fit of its own.
            noise: Each row's expected miss. An infinite one leaves the row out.
            fold: Each row's fold, from 0.
            folds: The number of folds.
        """
        columns = rows.shape[1]
        gram = np.empty((folds, columns, columns))
        moments = np.empty((folds, columns, labels.shape[1]))
        for number in range(folds):
            chosen = (fold == number) & np.isfinite(noise)
            weighted = rows[chosen] / noise[chosen, None]
            gram[number] = weighted.T @ weighted
            moments[number] = weighted.T @ (labels[chosen] / noise[chosen, None])
        return cls(gram, moments)

    def __add__(self, more: Self) -> Self:
        return type(self)(self.gram + more.gram, self.moments + more.moments)

    def solve(self, prior: Array) -> Fits:
        """`prior` is the expected size of each coefficient, `[columns]`."""
        gram = self.gram.sum(axis=0)
        gram[np.diag_indices_from(gram)] += JITTER * gram.diagonal() + prior**-2.0
        moments = self.moments.sum(axis=0)
        draws = np.random.default_rng(0).normal(size=(len(prior), DRAWS))
        coefficients = []
        deviations = []
        for fold_gram, fold_moments in zip(self.gram, self.moments, strict=True):
            factor = cholesky((gram - fold_gram).T, overwrite_a=True, check_finite=False)
            solution = cho_solve((factor, False), moments - fold_moments, check_finite=False)
            coefficients.append(solution)
            deviations.append(solve_triangular(factor, draws, check_finite=False))
        return Fits(np.array(coefficients), np.array(deviations))
