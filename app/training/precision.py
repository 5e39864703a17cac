"""What a Trainer's precision means for the weights and for the forward pass."""

from contextlib import AbstractContextManager, nullcontext

import torch

from app.config.schema import Training
from app.subjects.separation import Separation
from app.training.head import NOISE_FLOOR


def weights_dtype(precision: str) -> torch.dtype:
    return torch.float64 if precision == "64-true" else torch.float32


def autocast(precision: str, device: torch.device) -> AbstractContextManager:
    if not precision.endswith("mixed"):
        return nullcontext()
    is_float16 = precision == "16-mixed" and device.type != "cpu"  # as Lightning has it
    return torch.autocast(device.type, torch.float16 if is_float16 else torch.bfloat16)


def precision_as_cause(untrained: Separation, training: Training) -> str | None:
    """Why a run failed, if the model represents a difference that is too small for float32."""
    least = NOISE_FLOOR[torch.float32] if training.recipe.standardise else 1e-6
    distance = untrained.distance or 0
    if training.precision == "64-true" or not untrained.separated or distance >= least:
        return None
    return (
        f"Precision is the likely cause: the two outputs differ by only {distance:.0e} of their "
        "size, and float32 loses that. Subtract any constant offset from the output, or set "
        "trainer.precision=64-true."
    )
