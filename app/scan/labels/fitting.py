"""A fit that wrong labels cannot pull: each frame weighs less the more the others miss it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from app.geometry.graph import Array
from app.linear.ridge import Fits, NormalEquations
from app.scan.labels.sample import FOLDS, Equations, FitSample

# No label is expected to be predicted better than this. Else the perfect crystals of a set, whose
# forces nearly vanish, would outweigh all its other frames. In eV an atom, and eV/Å.
LEAST_MISS = {"energy": 0.002, "forces": 0.02, "stress": 0.02}
CAUCHY_WIDTH = 2.0  # usual misses, at which a frame's weight is halved
# The misses of one frame's forces have common causes, so together they weigh as those of this many
# atoms. Else they would outvote the energies.
INDEPENDENT_ATOMS = 2


@dataclass(frozen=True)
class Accuracy:
    """How well a label is usually predicted.

    Attributes:
        floor: The miss of the better frames.
        share: The median miss, as a share of the prediction.
    """

    floor: float
    share: float

    @classmethod
    def of(cls, label: str, miss: Array, size: Array) -> "Accuracy":
        """From each frame's miss and the size of its prediction. An energy's size is arbitrary."""
        least = LEAST_MISS[label]
        is_telling = size > 3 * least
        if label == "energy" or not is_telling.any():
            return cls(max(float(np.median(miss)), least), 0.0)
        floor = max(float(np.quantile(miss[is_telling], 0.25)), least)
        shares = miss[is_telling] / size[is_telling]
        # Small labels have the floor, so the share is that of the larger ones.
        weights = np.minimum(size[is_telling], np.quantile(size[is_telling], 0.9))
        return cls(floor, float(np.quantile(shares, 0.5, weights=weights, method="inverted_cdf")))

    def expected_miss(self, size: Array) -> Array:
        return np.maximum(self.floor, self.share * size)


def robust_fit(sample: FitSample, equations: Mapping[str, Equations], rounds: int) -> Fits:
    """Fit, weigh each frame by its held-out miss, and fit again. The first prediction is zero.

    Args:
        sample: Gives the folds and the prior.
        equations: The labels to fit.
        rounds: The number of fits.
    """
    predicted = {label: np.zeros_like(part.labels) for label, part in equations.items()}
    for _ in range(rounds):
        parts = [
            normal_equations(sample, part, _noise(label, part, predicted[label]), part.labels)
            for label, part in equations.items()
        ]
        fits = reduce(add, parts).solve(sample.basis.prior)
        predicted = {label: held_out(sample, fits, part) for label, part in equations.items()}
    return fits


def held_out(sample: FitSample, fits: Fits, equations: Equations) -> Array:
    """What the other folds predict for these labels."""
    return fits.predict(equations.rows, sample.fold[equations.owner])[0][..., 0]


def normal_equations(
    sample: FitSample, equations: Equations, noise: Array, labels: Array
) -> NormalEquations:
    """`noise` is that of each item. `labels` may have a last axis of several targets."""
    items, components, columns = equations.rows.shape
    return NormalEquations.of(
        rows=equations.rows.reshape(-1, columns),
        labels=labels.reshape(items * components, -1),
        noise=np.repeat(noise, components).astype(float),
        fold=np.repeat(sample.fold[equations.owner], components),
        folds=FOLDS,
    )


def without_composition(sample: FitSample, energies: Equations) -> tuple[Equations, Array]:
    """The energies less an energy for each element, and those, by least absolute deviations."""
    shares = energies.rows[:, 0, : len(sample.basis.elements)]
    energy = energies.labels[:, 0]
    weight = np.ones(len(energy))
    for _ in range(50):
        of_elements = np.linalg.lstsq(shares * weight[:, None], energy * weight, rcond=1e-9)[0]
        rest = energy - shares @ of_elements
        weight = 1 / np.sqrt(np.maximum(np.abs(rest), 1e-4))
    return replace(energies, labels=rest[:, None]), of_elements


def one_per_frame(equations: Equations, values: Array) -> Array:
    """From a value that all items of a frame share."""
    return values[np.unique(equations.owner, return_index=True)[1]]


def accuracy_of(label: str, equations: Equations, predicted: Array) -> Accuracy:
    miss = one_per_frame(equations, equations.frame_rms(equations.labels - predicted))
    return Accuracy.of(label, miss, one_per_frame(equations, equations.frame_rms(predicted)))


def _noise(label: str, equations: Equations, predicted: Array) -> Array:
    """The usual miss and the frame's own in quadrature, which are the weights of a Cauchy loss."""
    usual = accuracy_of(label, equations, predicted).expected_miss(equations.frame_rms(predicted))
    noise = np.hypot(usual, equations.frame_rms(equations.labels - predicted) / CAUCHY_WIDTH)
    items = np.bincount(equations.owner)[equations.owner]
    return noise * np.sqrt(np.maximum(items / INDEPENDENT_ATOMS, 1))
