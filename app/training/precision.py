"""What a Trainer's precision, such as "32-true" or "bf16-mixed", means for a network."""

from contextlib import AbstractContextManager, nullcontext

import torch


def weights_dtype(precision: str) -> torch.dtype:
    """The dtype of the weights and of the batches. In mixed precision they stay in float32."""
    if precision == "64-true":
        return torch.float64
    return torch.float32


def autocast(precision: str, device: torch.device) -> AbstractContextManager:
    """The context in which a Trainer of this precision would run the forward pass on `device`."""
    if not precision.endswith("mixed"):
        return nullcontext()
    if precision == "16-mixed" and device.type != "cpu":  # on a CPU, Lightning takes bfloat16
        return torch.autocast(device.type, torch.float16)
    return torch.autocast(device.type, torch.bfloat16)
