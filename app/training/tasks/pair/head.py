"""The linear head, on a standardised embedding."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.lazy import LazyModuleMixin

# Of the embedding's size: about √ε. Smaller differences may be rounding, and are scaled up no more.
NOISE_FLOOR = {torch.float32: 1e-3, torch.float64: 5e-8}
LEAST_VARIANCE = 1e-20  # so that an embedding of zeros is not divided by zero


class Head(LazyModuleMixin, nn.Module):
    """logit = w · (e − μ) / √(σ² + floor² ⟨e²⟩) + b, from `[…, graphs, width]` to `[…, graphs]`.

    Two hard graphs differ by far less than they share, hence the standardising. As in batch
    norm, μ and σ are the batch's in training and stored ones in evaluation. The first input sets
    the width.

    Args:
        standardise: If False, the logit is w · e + b.

    >>> head = Head(standardise=True)
    >>> head(torch.tensor([[1.0], [3.0]])).tolist(), head.centre.item(), round(head.scale.item(), 3)
    ([0.0, 0.0], 2.0, 1.0)
    """

    def __init__(self, standardise: bool) -> None:
        super().__init__()
        self.standardise = standardise
        self.weight: Any = nn.UninitializedParameter()
        self.bias: Any = nn.UninitializedParameter()
        self.centre: Any = nn.UninitializedBuffer()
        self.scale: Any = nn.UninitializedBuffer()

    @torch.no_grad()
    def initialize_parameters(self, embedding: Tensor) -> None:
        if self.has_uninitialized_params():
            *seeds, _, width = embedding.shape  # only an ensemble has the dimension of the seeds
            for tensor in (self.weight, self.centre, self.scale):
                tensor.materialize((*seeds, 1, width))
            self.bias.materialize((*seeds, 1))
            for tensor in (self.weight, self.bias, self.centre, self.scale):
                tensor.zero_()

    @property
    def is_calibrated(self) -> bool:
        """Whether it has the statistics that evaluation needs. Until then σ is zero."""
        return not self.standardise or bool(self.scale.all())

    def calibrate(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """Store the statistics of an embedding `[…, graphs, width]`.

        Returns:
            The centre and the scale, each `[…, 1, width]`, with their gradients.
        """
        self.initialize_parameters(embedding)
        centre = embedding.mean(dim=-2, keepdim=True)
        variance = (embedding - centre).square().mean(dim=-2, keepdim=True)
        mean_square = embedding.detach().square().mean(dim=(-2, -1), keepdim=True)
        noise = NOISE_FLOOR[embedding.dtype] ** 2 * mean_square
        scale = (variance + noise + LEAST_VARIANCE).sqrt()
        self.centre.copy_(centre.detach())
        self.scale.copy_(scale.detach())
        return centre, scale

    def forward(self, embedding: Tensor) -> Tensor:
        if self.standardise and self.training:
            centre, scale = self.calibrate(embedding)
            embedding = (embedding - centre) / scale
        elif self.standardise:
            embedding = (embedding - self.centre) / self.scale
        return (embedding * self.weight).sum(dim=-1) + self.bias
