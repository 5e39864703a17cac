"""What is known of a model and a pair before training, and what it explains afterwards."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from app.config.blame import CodeError
from app.config.schema import ModelConfig, Training
from app.geometry.graph import Pair
from app.oracle.bound import Ruling, ruling_from, verdicts_for
from app.oracle.verdicts import PairVerdicts
from app.subjects.network import NetworkSubject
from app.subjects.separation import MARGIN, Separation, separation
from app.training.tasks.pair.head import NOISE_FLOOR

# The least difference between the two outputs, relative to their size, that float32 can train on.
LEAST_STANDARDISED = NOISE_FLOOR[torch.float32]  # the head scales up nothing smaller
LEAST_UNSTANDARDISED = 1e-6  # about ten times the rounding of float32
UNSTABLE = 1e-4  # relative; a network that magnifies rounding this far does so more as it trains
IN_FLOAT64 = "This runs in float64, as float32 would lose the difference between the two graphs."
FLOAT32_OVER_64 = float(np.finfo(np.float32).eps / np.finfo(np.float64).eps)


@dataclass(frozen=True)
class PairPlan:
    """How to train a model on a pair, and what to expect. Each answer is computed when asked for.

    Attributes:
        given_model: The network as the user gave it. Train `model` in its place.
        pair: The two graphs.
        given_training: The settings as the user gave them. Train with `training` in their place.
    """

    given_model: ModelConfig
    pair: Pair
    given_training: Training

    @cached_property
    def verdicts(self) -> PairVerdicts:
        """What the oracle's tests say of the pair, as the network sees it."""
        return verdicts_for(self.pair, self._subject.bound)

    @cached_property
    def oracle(self) -> Ruling:
        """Whether the network's bound allows it to tell the two graphs apart."""
        return ruling_from(self.verdicts, self.pair, self._subject.bound)

    @cached_property
    def model(self) -> ModelConfig:
        """The given network, with the defaults that follow the pair."""
        return self._subject.suited_to(self.pair, self.oracle).model

    @cached_property
    def untrained(self) -> Separation:
        """How far apart the untrained network holds the two graphs, in float64."""
        return separation(NetworkSubject(self.model, self.pair.oriented), self.pair)

    @cached_property
    def training(self) -> Training:
        """The given settings with a precision, which is float64 where float32 would not do."""
        precision = self.given_training.precision
        if self._takes_float64:
            precision = "64-true"
        return self.given_training.in_precision(precision)

    @property
    def notes(self) -> list[str]:
        """Sentences for the user on what the plan has chosen."""
        if self._takes_float64:
            return [IN_FLOAT64]
        return []

    @property
    def can_represent(self) -> bool | None:
        """Whether some weights of the network tell the two graphs apart, or None if unknown.

        It is False only where the bound proves it. Seeing no difference proves nothing.
        """
        if self.untrained.separated:
            return True
        if self.oracle.distinguishable:
            return None
        return False

    @property
    def cause(self) -> str | None:
        """What was seen that may explain a failure to learn what the bound allows, if anything."""
        if not self.oracle.distinguishable:
            return None
        untrained = self.untrained
        if untrained.separated is None:
            return "Its outputs are zero or change between copies of one graph; run gwl audit."
        if not untrained.separated:
            return (
                f"Untrained, its two outputs differ by {untrained.distance:.0e} of their size, "
                "which is rounding even in float64. Its architecture may lack a path for the "
                "difference, or the signal may fade on that path."
            )

        distance = untrained.distance or 0
        least_distance = LEAST_UNSTANDARDISED
        if self.training.recipe.standardise:
            least_distance = LEAST_STANDARDISED
        if self.training.precision == "64-true" or distance >= least_distance:
            return None
        return (
            f"Precision is the likely cause: the two outputs differ by only {distance:.0e} of "
            "their size, and float32 loses that. Subtract any constant offset from the output, or "
            "set trainer.precision=64-true."
        )

    @cached_property
    def _subject(self) -> NetworkSubject:
        return NetworkSubject(self.given_model, self.pair.oriented)

    @cached_property
    def _takes_float64(self) -> bool:
        if self.given_training.chooses_its_precision or not self.oracle.distinguishable:
            return False
        try:
            return bool(self.untrained.separated) and needs_float64(self.untrained)
        except CodeError:  # the model does not run in float64
            return False


def needs_float64(untrained: Separation) -> bool:
    """Whether the difference, as float64 shows it, would drown in the rounding of float32."""
    rounding_in_float64 = max(untrained.spread or 0, float(np.finfo(np.float64).eps))
    rounding_in_float32 = FLOAT32_OVER_64 * rounding_in_float64
    if rounding_in_float32 > UNSTABLE:
        return True
    distance = untrained.distance or 0
    return distance < MARGIN * rounding_in_float32
