"""Fitting the labels by a Fourier series in one kind of dihedral.

Forces give the series' slope as the torque about the bond, which the vibrations of bonds and angles
do not disturb. Without forces, those vibrations are fitted along with the series.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy.special import fdtrc

from app.files.targets import OTHER
from app.geometry.graph import Array, Graph, lengths
from app.scan.expressivity.result import STANDARD_ERRORS
from app.scan.expressivity.rotors import Rotor, bond_graph
from app.scan.expressivity.twist_series import TwistSeries
from app.scan.reading.loading import Intake

# A twist is clear if noise would fit as well with less than this probability, which is small since
# many kinds are tried, and if its cost is `STANDARD_ERRORS` above zero.
BY_CHANCE = 1e-4
LEAST_FREEDOM = 5  # observations beyond the fitted terms; with fewer the noise is unknown

# A twist that costs less than this is not worth a user's attention.
LEAST_ENERGY = 1e-3  # eV a frame
LEAST_SHARE = 0.02  # of the spread of a label that is no energy

SERIES_RCOND = 1e-6  # relative to the largest; a term that varies less is one that symmetry forbids
LOCAL_RCOND = 1e-10
LOCAL_TERMS = 4  # for each kind of bond and of angle


@dataclass(frozen=True)
class FittedTwist:
    """How much the labels vary along one kind of twist.

    Attributes:
        weights: `[terms]` of the series, in the label's unit.
        cost: The spread of the series over the frames: the RMSE of a model that does not see it.
        error: The standard error of that cost.
        is_clear: Whether the dependence is more than chance.
    """

    weights: Array
    cost: float
    error: float
    is_clear: bool

    @property
    def plausible_cost(self) -> float:
        """The cost, or if that is not clear, the most that it may be."""
        if self.is_clear:
            return self.cost
        return self.cost + STANDARD_ERRORS * self.error


@dataclass(frozen=True)
class TwistEvidence:
    """The labels of a sample of molecules.

    Attributes:
        molecules: By the number of their frame, in rising order.
        forces: By frame `[atoms, 3]` in eV/Å, if every molecule has them. Else it is empty.
        labels: `[molecules]`, which are used only where there are no forces.
        least_cost: The smallest cost that is worth reporting, in the label's unit.
    """

    molecules: dict[int, Graph]
    forces: dict[int, Array]
    labels: Array
    least_cost: float

    @classmethod
    def of(cls, intake: Intake, molecules: dict[int, Graph]) -> Self | None:
        """None if the molecules have neither all their forces nor a number as their label."""
        assert intake.target is not None
        is_energy = intake.target.quantity != OTHER
        if is_energy:
            forces = _complete_forces(intake, molecules)
            if len(forces) == len(molecules):
                return cls(molecules, forces, np.empty(0), LEAST_ENERGY)
        if intake.labels is None:
            return None
        labels = intake.labels[list(molecules)]
        if is_energy:
            return cls(molecules, {}, labels, LEAST_ENERGY)
        return cls(molecules, {}, labels, LEAST_SHARE * labels.std())

    def fit(self, same_kind: Sequence[Rotor], series: TwistSeries) -> FittedTwist:
        """Fit the series of these rotors by least squares, and test it against chance."""
        waves, slopes = series.at(same_kind)
        # A frame's label has the sum over its rotors, each measured from the mean of all.
        frame_waves = np.zeros((len(self.molecules), waves.shape[1]))
        row_of_rotor = np.searchsorted(list(self.molecules), [rotor.frame for rotor in same_kind])
        np.add.at(frame_waves, row_of_rotor, waves - waves.mean(axis=0))

        if self.forces:
            design = -slopes
            observed = np.array([rotor.torque(self.forces[rotor.frame]) for rotor in same_kind])
            local_terms = 0
            spread = float(np.std(observed))
        else:
            design, observed, local_terms = self._without_vibrations(frame_waves)
            spread = float(np.std(self.labels))

        weights, _, terms, _ = np.linalg.lstsq(design, observed, rcond=SERIES_RCOND)
        freedom = len(observed) - terms - local_terms
        if not terms or freedom < LEAST_FREEDOM:  # nothing is known, so all the spread may be it
            return FittedTwist(weights, cost=0.0, error=spread, is_clear=False)

        # The F-test, of the variance that each term explains against that of the noise.
        fitted = design @ weights
        noise_variance = max(np.square(observed - fitted).sum() / freedom, 1e-30)
        chance = fdtrc(terms, freedom, np.square(fitted).sum() / terms / noise_variance)

        cost = float(np.sqrt(np.square(frame_waves @ weights).mean()))
        # How each frame's value of the series responds to each observation.
        response = frame_waves @ np.linalg.pinv(design, SERIES_RCOND)
        error = float(np.sqrt(noise_variance * np.square(response).sum() / len(frame_waves)))
        is_clear = bool(chance < BY_CHANCE and cost > STANDARD_ERRORS * error)
        return FittedTwist(weights, cost, error, is_clear)

    def _without_vibrations(self, frame_waves: Array) -> tuple[Array, Array, int]:
        """Take out of the series and the labels all that bonds and angles can explain.

        Returns:
            What is left of the series and of the labels, and the number of terms that this took.
        """
        local = _local_terms(list(self.molecules.values()))
        both = np.column_stack([frame_waves, self.labels])
        coefficients, _, rank, _ = np.linalg.lstsq(local, both, rcond=LOCAL_RCOND)
        rest = both - local @ coefficients
        return rest[:, :-1], rest[:, -1], int(rank)


def _complete_forces(intake: Intake, molecules: dict[int, Graph]) -> dict[int, Array]:
    """The forces of those molecules that have one on every atom."""
    by_frame = {}
    for number, frame in intake.inputs.frames_at(molecules).items():
        forces = frame.labels.known_forces
        if forces is not None and np.isfinite(forces).all():
            by_frame[number] = forces
    return by_frame


def _local_terms(molecules: list[Graph]) -> Array:
    """`[molecules, terms]`: a simple force field of atoms, bonds and angles, by their elements."""
    # The key is one element for an atom, two for a bond, and three for an angle.
    columns: dict[tuple, Array] = defaultdict(lambda: np.zeros((len(molecules), LOCAL_TERMS)))
    inverse_powers = -np.arange(1.0, LOCAL_TERMS + 1)
    for row, molecule in enumerate(molecules):
        bonded = bond_graph(molecule)
        z = molecule.z
        for centre in bonded:
            columns[(z[centre],)][row, 0] += 1
            bond_to = {atom: molecule.pos[atom] - molecule.pos[centre] for atom in bonded[centre]}
            for atom, bond in bond_to.items():
                elements = tuple(sorted(z[[centre, atom]]))
                columns[elements][row] += lengths(bond) ** inverse_powers
            for first, second in combinations(bond_to, 2):
                elements = (z[centre], *sorted(z[[first, second]]))
                columns[elements][row] += _angle_terms(bond_to[first], bond_to[second])
    return np.hstack(list(columns.values()))


def _angle_terms(first_bond: Array, second_bond: Array) -> list[Array]:
    """Two terms for bending, one that couples it to stretching, and one for the two stretches."""
    first_length = lengths(first_bond)
    second_length = lengths(second_bond)
    cosine = first_bond @ second_bond / first_length / second_length
    stretch = first_length + second_length
    return [cosine, cosine**2, cosine * stretch, first_length * second_length]
