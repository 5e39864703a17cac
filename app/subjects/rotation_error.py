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
LEEWAY = 30  # the factor by which the true rounding may act more strongly than a random one


def with_rotation_error(subject: NetworkSubject) -> NetworkSubject:
    """Measure how exactly a network keeps rotation, so that pairs are judged accordingly.

    Returns:
        The subject with its `rounding` and `rotation_error` set. An exact network comes back as it
        is. One that breaks a further symmetry gets no `rotation_error`, as no mean would mend it.
    """
    error = relative_error(subject, "rotation")
    if error is None:
        return subject
    if not is_rounding(subject, error) and _comes_from_constants(subject, error):
        subject = replace(subject, rounding=error)
    if is_rounding(subject, error):
        failure = on_symmetric_molecules(subject)
        if failure is None:
            return subject
        _, error = failure
    for symmetry in ("translation", "permutation", "batching"):
        if not is_rounding(subject, relative_error(subject, symmetry)):
            return subject
    return replace(subject, rotation_error=error)


def _comes_from_constants(subject: NetworkSubject, error: float) -> bool:
    """Shake the rounded constants, and see whether their rounding is enough to explain `error`."""
    with _shaken_constants(subject.networks):
        error_when_shaken = relative_error(subject, "rotation")
    if error_when_shaken is None:
        return False
    expected_from_rounding = error_when_shaken * ROUNDED_BY / SHAKEN_BY
    return error < LEEWAY * expected_from_rounding


@contextmanager
def _shaken_constants(networks: list[nn.Module]) -> Iterator[None]:
    generator = torch.Generator().manual_seed(0)
    originals = {}
    for network in networks:
        for tensor in _constants(network):
            originals[tensor] = tensor.data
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
    candidates = list(network.buffers())
    for part in network.modules():
        candidates += vars(part).values()
    tensors = [value for value in candidates if isinstance(value, Tensor)]
    return [tensor for tensor in tensors if tensor.is_floating_point() and not tensor.is_sparse]
