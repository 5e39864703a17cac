import numpy as np
import pytest

from app.linear.ridge import NormalEquations


def test_each_fold_is_predicted_by_a_ridge_fit_of_the_others():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(30, 5))
    labels = rng.normal(size=(30, 2))
    noise = rng.uniform(0.5, 2, 30)
    noise[4] = np.inf
    labels[4] = np.nan
    prior = rng.uniform(0.1, 3, 5)
    fold = np.arange(30) % 3
    fits = NormalEquations.of(rows, labels, noise, fold, 3).solve(prior)
    predicted, uncertainty = fits.predict(rows, fold)
    for number in range(3):
        others = (fold != number) & np.isfinite(noise)
        table = np.vstack([rows[others] / noise[others, None], np.diag(1 / prior)])
        targets = np.vstack([labels[others] / noise[others, None], np.zeros((5, 2))])
        held_out = rows[fold == number]
        assert predicted[fold == number] == pytest.approx(
            held_out @ np.linalg.lstsq(table, targets)[0]
        )
        variance = np.diag(held_out @ np.linalg.inv(table.T @ table) @ held_out.T)
        assert uncertainty[fold == number] == pytest.approx(np.sqrt(variance), rel=0.35)
