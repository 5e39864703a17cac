"""By what factor one label differs from what a fit to another label alone predicts for it.

Forces fix an energy only near the frames that they were computed for, and only up to a constant.
So the comparison is between the differences of labels from one frame to a similar one.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array, starts
from app.linear.ridge import Fits
from app.scan.labels.columns import evenly, usual_spacing
from app.scan.labels.fitting import held_out, one_per_frame, robust_fit
from app.scan.labels.labelled import FramesToJudge
from app.scan.labels.sample import Equations, FitSample

ROUNDS = 3
EXPLAINED = 0.6  # the greatest miss, as a share of the label, of a fit that is worth asking
RANKS = (1, 2, 4, 8, 16)  # a frame is paired with these of its nearest frames
CLEAR = 4.0  # uncertainties, from which a predicted difference counts
FAINT = 0.5
ROUNDING = 0.05  # of the usual difference. One below it may be a code's noise
AGREEING = 0.7  # the least share of the frames whose factor is within a factor of 2 of the median
SHARP = 0.15  # the same, for a factor that is known well
LEAST_VOTES = 5
PROBES = 12  # frames whose stiffness is measured
PROBED_ATOMS = 1_000
PROBE_STEP = 0.01  # Å


class Factor(NamedTuple):
    value: float
    is_sharp: bool

    @property
    def is_another_size(self) -> bool:
        """A fit to forces alone can miss the size of a sound label by half."""
        slack = 1.7 if self.is_sharp else 3.0
        return not 1 / slack < abs(self.value) < slack


@dataclass(frozen=True)
class Witness:
    """A fit to the forces or the stress alone, which assumes nothing about their unit.

    Attributes:
        unit: The size of a large label. The fit is to the labels divided by it.
        frames: The frames whose label is not small, and so says something.
        miss: Their median held-out miss, as a share of the label.
    """

    data: FramesToJudge
    sample: FitSample
    fits: Fits
    unit: float
    frames: Array
    miss: float

    @classmethod
    def of(cls, data: FramesToJudge, sample: FitSample, label: str) -> Self | None:
        """None if the set lacks that label, or if it vanishes."""
        if label not in sample.equations:
            return None
        equations = sample.equations[label]
        size = equations.frame_rms(equations.labels)
        unit = large_label(one_per_frame(equations, size))
        if not unit:
            return None
        scaled = replace(equations, labels=equations.labels / unit)
        fits = robust_fit(sample, {label: scaled}, ROUNDS)
        miss = unit * scaled.frame_rms(scaled.labels - held_out(sample, fits, scaled))
        is_telling = size > unit / 10
        telling = equations.only(is_telling)
        shares = one_per_frame(telling, miss[is_telling] / size[is_telling])
        frames = sample.frames[np.unique(telling.owner)]
        return cls(data, sample, fits, unit, frames, float(np.median(shares)))

    @property
    def is_reliable(self) -> bool:
        return self.miss < EXPLAINED

    def factors(self, labels: list[str]) -> dict[str, Factor]:
        """Of those labels that the sample has, and whose frames agree on one."""
        equations = self.sample.equations
        factors = {label: self.factor(equations[label]) for label in labels if label in equations}
        return {label: factor for label, factor in factors.items() if factor is not None}

    def factor(self, equations: Equations) -> Factor | None:
        """Label over prediction, or None unless most frames agree on it."""
        votes, clarity, is_varied = self._votes(equations)
        is_clear = clarity > CLEAR
        # A fit can be wrong alike along one direction, but not by one factor along many.
        is_faint = is_clear.sum() < LEAST_VOTES and is_varied
        votes = votes[clarity > FAINT] if is_faint else votes[is_clear]
        if len(votes) < LEAST_VOTES:
            return None
        median = float(np.median(votes))
        if not median:
            return None
        ratios = votes / median
        if np.mean((ratios > 1 / 2) & (ratios < 2)) < AGREEING:
            return None
        is_sharp = np.mean(np.abs(ratios - 1) < SHARP) >= AGREEING
        if is_faint:
            return Factor(median, False) if is_sharp else None
        return Factor(median, bool(is_sharp) and len(votes) >= 4 * LEAST_VOTES)

    @cached_property
    def stiffness(self) -> Array:
        """The mean force constant of an atom in a few frames, in the forces' unit per Å.

        It is positive in all stable matter, and so shows the forces' sign without any energy.
        """
        rng = np.random.default_rng(0)
        probes = evenly(self.frames, PROBES)
        sizes = self.data.frames.size[probes]
        probes = probes[: max(3, np.count_nonzero(np.cumsum(sizes) <= PROBED_ATOMS))]
        graphs = [self.data.frames.graph(frame) for frame in probes]
        steps = [PROBE_STEP * rng.choice([-1, 1], size=graph.pos.shape) for graph in graphs]
        moved = [replace(g, pos=g.pos + step) for g, step in zip(graphs, steps, strict=True)]
        coefficients = self.unit * self.fits.coefficients[0, :, 0]
        forces = [rows.forces @ coefficients for rows in self.sample.basis.batches(graphs + moved)]
        before, after = np.split(np.concatenate(forces), 2)
        of_atoms = np.mean((before - after) / np.concatenate(steps), axis=1)
        sizes = self.data.frames.size[probes]
        return np.add.reduceat(of_atoms, starts(sizes)) / sizes

    @cached_property
    def spacing(self) -> float:
        return usual_spacing(self.data, self.frames)

    def _votes(self, equations: Equations) -> tuple[Array, Array, bool]:
        """Pair each frame with the near one whose predicted label differs most clearly.

        Returns:
            Each pair's factor; its predicted difference, in uncertainties; and whether those
            differences point in at least three directions, as only stresses can.
        """
        first, second = self._pairs(equations)
        if not len(first):
            return np.empty(0), np.empty(0), False
        rows = equations.rows[first] - equations.rows[second]
        predicted, uncertainty = self.fits.predict(rows, self.sample.fold[equations.owner[first]])
        predicted = predicted[..., 0]
        size = np.linalg.norm(predicted, axis=1) + 1e-12
        clarity = size / (np.linalg.norm(uncertainty, axis=1) + ROUNDING * np.median(size) + 1e-9)
        ranked = np.argsort(-clarity, kind="stable")
        best = ranked[np.unique(first[ranked], return_index=True)[1]]
        directions = predicted[best] / size[best, None]
        differences = equations.labels[first[best]] - equations.labels[second[best]]
        factors = np.sum(differences * directions, axis=1) / (self.unit * size[best])
        is_varied = np.linalg.matrix_rank(directions, rtol=0.3) >= 3
        return factors, clarity[best], bool(is_varied)

    def _pairs(self, equations: Equations) -> tuple[Array, Array]:
        """Items that are near frames of one formula."""
        place = self.sample.descriptors[equations.owner] @ self.sample.axes
        formula = self.data.formula[equations.item]
        pairs = [np.empty((2, 0), int)]
        for number in np.flatnonzero(np.bincount(formula) > 1):
            members = np.flatnonzero(formula == number)
            ranks = [rank + 1 for rank in RANKS if rank < len(members)]
            nearest = cKDTree(place[members]).query(place[members], ranks)[1]
            pairs.append(np.stack([np.repeat(members, len(ranks)), members[nearest.ravel()]]))
        first, second = np.hstack(pairs)
        return first, second


def large_label(sizes: Array) -> float:
    """The median size of the frames' labels, without those that vanish by symmetry."""
    sizes = sizes[sizes > 1e-7]
    if not len(sizes):
        return 0.0
    return float(np.median(sizes[sizes > 0.01 * np.quantile(sizes, 0.85)]))
