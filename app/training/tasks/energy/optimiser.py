"""SOAP (Vyas et al. 2024): Adam along the principal axes of each matrix's gradients."""

from torch import nn
from torch.optim import Optimizer

# Its cost grows as the cube of an axis. Along a longer one it is plain Adam.
LONGEST_AXIS = 256
# There is no momentum, as the pull towards the moving average takes its place.
BETAS = (0.0, 0.95)


def soap(module: nn.Module, lr: float) -> Optimizer:
    """For all weights of `module` that are trained, at the rate `lr`."""
    from pytorch_optimizer import SOAP

    # The rows of an embedding stay apart, since most belong to elements that never occur.
    tables = {id(part.weight) for part in module.modules() if isinstance(part, nn.Embedding)}
    groups = []
    for weight in module.parameters():
        if weight.requires_grad:
            longest = min(len(weight) - 1, LONGEST_AXIS) if id(weight) in tables else LONGEST_AXIS
            groups.append({"params": [weight], "max_precondition_dim": longest})
    return SOAP(groups, lr, BETAS, weight_decay=0.0, precondition_1d=True)
