"""What is known of a model and a pair before training, and what it explains afterwards."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.config.blame import CodeError
from app.config.schema import ModelConfig, Training
from app.geometry.graph import Pair
from app.oracle.bound import Ruling, ruling_from, verdicts_for
from app.oracle.verdicts import PairVerdicts
from app.subjects.network import NetworkSubject
from app.subjects.separation import MARGIN, Separation, separation

LEAST_SCALED_UP = 1e-3  # of the output's size, by the head in float32
UNSTABLE = 1e-4  # relative; a network that magnifies rounding this far does so more as it trains
IN_FLOAT64 = "This runs in float64, as float32 would lose the difference between the two graphs."
FLOAT32_OVER_64 = float(np.finfo(np.float32).eps / np.finfo(np.float64).eps)


@dataclass(frozen=True)
class PairPlan:
    """`model` and `training` are the given ones, with the defaults that follow the pair."""

    given_model: ModelConfig
    pair: Pair
    given_training: Training

    @cached_property
    def verdicts(self) -> PairVerdicts:
        return verdicts_for(self.pair, self._subject.bound)

    @cached_property
    def oracle(self) -> Ruling:
        return ruling_from(self.verdicts, self.pair, self._subject.bound)

    @cached_property
    def model(self) -> ModelConfig:
        return self._subject.suited_to(self.pair, self.oracle).model

    @cached_property
    def untrained(self) -> Separation:
        return separation(NetworkSubject(self.model, self.pair.oriented), self.pair)

    @cached_property
    def training(self) -> Training:
        given = self.given_training
        return given.in_precision("64-true" if self._takes_float64 else given.precision)

    @property
    def notes(self) -> list[str]:
        return [IN_FLOAT64] if self._takes_float64 else []

    @property
    def can_represent(self) -> bool | None:
        """False only where the bound proves it. Seeing no difference proves nothing."""
        if self.untrained.separated:
            return True
        return None if self.oracle.distinguishable else False

    @property
    def cause(self) -> str | None:
        """What was seen that may explain a failure to learn what the bound allows."""
        seen, training = self.untrained, self.training
        if not self.oracle.distinguishable:
            return None
        if seen.separated is None:
            return "Its outputs are zero or change between copies of one graph; run gwl audit."
        if not seen.separated:
            return (
                f"Untrained, its two outputs differ by {seen.distance:.0e} of their size, which is "
                "rounding even in float64. Its architecture may lack a path for the difference, or "
                "the signal may fade on that path."
            )
        least = LEAST_SCALED_UP if training.recipe.standardise else 1e-6
        if training.precision == "64-true" or (seen.distance or 0) >= least:
            return None
        return (
            f"Precision is the likely cause: the two outputs differ by only {seen.distance:.0e} of "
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
    rounding = max(untrained.spread or 0, float(np.finfo(np.float64).eps))
    in_float32 = FLOAT32_OVER_64 * rounding
    return in_float32 > UNSTABLE or (untrained.distance or 0) < MARGIN * in_float32
