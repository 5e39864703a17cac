"""What a Trainer's precision means for the weights and for the forward pass."""

from contextlib import AbstractContextManager, nullcontext

import torch


def weights_dtype(precision: str) -> torch.dtype:
    return torch.float64 if precision == "64-true" else torch.float32


def autocast(precision: str, device: torch.device) -> AbstractContextManager:
    if not precision.endswith("mixed"):
        return nullcontext()
    is_float16 = precision == "16-mixed" and device.type != "cpu"  # as Lightning has it
    return torch.autocast(device.type, torch.float16 if is_float16 else torch.bfloat16)
