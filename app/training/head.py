"""The linear head, one for each seed."""

import torch
from torch import Tensor, nn

# Of the embedding's size: about √ε. Smaller differences may be rounding, and are scaled up no more.
NOISE_FLOOR = {torch.float32: 1e-3, torch.float64: 5e-8}


class Head(nn.Module):
    """Maps embeddings `[seeds, graphs, width]` to logits `[seeds, graphs]`.

    Two hard graphs differ by far less than they share, so the embedding is standardised first:
    in training over the batch, and in evaluation by fixed statistics from `calibrate`.
    """

    def __init__(self, seeds: int, width: int, standardise: bool) -> None:
        super().__init__()
        self.standardise = standardise
        self.weight = nn.Parameter(torch.zeros(seeds, 1, width))
        self.bias = nn.Parameter(torch.zeros(seeds, 1))
        self.calibration: tuple[Tensor, Tensor] | None = None

    def calibrate(self, embedding: Tensor) -> None:
        self.calibration = _centre_and_scale(embedding.to(self.weight))

    def forward(self, embedding: Tensor) -> Tensor:
        if self.standardise:
            statistics = _centre_and_scale(embedding) if self.training else self.calibration
            assert statistics is not None, "calibrate before evaluating"
            embedding = (embedding - statistics[0]) / statistics[1]
        return (embedding * self.weight).sum(dim=2) + self.bias


def _centre_and_scale(embedding: Tensor) -> tuple[Tensor, Tensor]:
    centre = embedding.mean(dim=1, keepdim=True)
    variance = (embedding - centre).square().mean(dim=1, keepdim=True)
    size = embedding.detach().square().mean(dim=(1, 2), keepdim=True)
    return centre, (variance + NOISE_FLOOR[embedding.dtype] ** 2 * size + 1e-20).sqrt()
