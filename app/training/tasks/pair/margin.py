"""How far apart a network holds the two graphs."""

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat


class Margin(Metric):
    """‖μ₀ − μ₁‖ / max ‖e‖, where μ is the mean embedding e of one graph's copies.

    >>> Margin()(torch.tensor([[3.0, 4.0], [3.0, 0.0]]), torch.tensor([0, 1]))
    tensor(0.8000)
    """

    embeddings: list[Tensor]
    labels: list[Tensor]

    def __init__(self) -> None:
        super().__init__()
        self.add_state("embeddings", [], dist_reduce_fx="cat")
        self.add_state("labels", [], dist_reduce_fx="cat")

    def update(self, embeddings: Tensor, labels: Tensor) -> None:
        """Add a batch: its embeddings `[graphs, width]`, and its labels `[graphs]` of 0 or 1."""
        self.embeddings.append(embeddings)
        self.labels.append(labels)

    def compute(self) -> Tensor:
        embeddings = dim_zero_cat(self.embeddings)
        labels = dim_zero_cat(self.labels)
        first_mean = embeddings[labels == 0].mean(dim=0)
        second_mean = embeddings[labels == 1].mean(dim=0)
        largest_norm = embeddings.norm(dim=1).max()
        tiny = torch.finfo(embeddings.dtype).tiny
        return (first_mean - second_mean).norm() / largest_norm.clamp(min=tiny)
