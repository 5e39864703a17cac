"""How to judge a network that keeps rotation only nearly.

Either its constants were rounded to float32, which is no fault, and only raises the noise. Or it
has to learn the symmetry, and is then judged on its mean over rotations.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch import Tensor, nn

from app.subjects.invariance import is_rounding, on_symmetric_molecules, relative_error
from app.subjects.network import NetworkSubject

ROUNDED_BY = 3e-8  # the typical relative error of a number in float32
SHAKEN_BY = 1e-4  # relative; far above that, and small enough to act linearly
LEEWAY = 30  # by which the true rounding may act more strongly than a random one


def calibrated(subject: NetworkSubject) -> NetworkSubject:
    """With its `rounding` and `rotation_error`. An exact network comes back as it is."""
    error = relative_error(subject, "rotation")
    if error is None:
        return subject
    if not is_rounding(subject, error) and _comes_from_constants(subject, error):
        subject = replace(subject, rounding=error)
    if is_rounding(subject, error):
        broken = on_symmetric_molecules(subject)
        if broken is None:
            return subject
        _, error = broken
    others = [relative_error(subject, name) for name in ("translation", "permutation", "batching")]
    if all(is_rounding(subject, other) for other in others):
        return replace(subject, rotation_error=error)
    return subject


def _comes_from_constants(subject: NetworkSubject, error: float) -> bool:
    """Whether the error grows with that of the rounded constants, as far as it then should."""
    with _shaken_constants(subject.networks):
        shaken = relative_error(subject, "rotation")
    return shaken is not None and error < LEEWAY * shaken * ROUNDED_BY / SHAKEN_BY


@contextmanager
def _shaken_constants(networks: list[nn.Module]) -> Iterator[None]:
    generator = torch.Generator().manual_seed(0)
    originals = {tensor: tensor.data for network in networks for tensor in _constants(network)}
    try:
        for tensor, values in originals.items():
            # Numbers such as 1 and 0.5 are exact in any format.
            is_rounded = (values == values.float()) & (values != values.bfloat16())
            noise = torch.randn(values.shape, generator=generator).to(values)
            tensor.data = values * (1 + SHAKEN_BY * noise * is_rounded)
        yield
    finally:
        for tensor, values in originals.items():
            tensor.data = values


def _constants(network: nn.Module) -> list[Tensor]:
    """Its buffers, and the tensors that its parts keep as plain attributes."""
    attributes = [value for part in network.modules() for value in vars(part).values()]
    tensors = [value for value in (*network.buffers(), *attributes) if isinstance(value, Tensor)]
    return [tensor for tensor in tensors if tensor.is_floating_point() and not tensor.is_sparse]
