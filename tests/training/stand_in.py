"""A stand-in for a GPU as strict as Apple's: no float64, no foreach kernels, no CPU operands.

Its tensors keep their numbers on the CPU. Building the accelerator changes torch for good, so it
belongs in a process of its own.
"""

from functools import cache

import torch
from lightning.pytorch.accelerators import CPUAccelerator
from torch.overrides import TorchFunctionMode
from torch.utils import _foreach_utils
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "standin"
aten = torch.ops.aten
TAKE_CPU_INDICES = (aten.index.Tensor, aten.index_put.default, aten.index_put_.default)


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, numbers):
        if numbers.dtype == torch.float64:
            raise TypeError("The stand-in has no float64.")
        layout = {"strides": numbers.stride(), "storage_offset": numbers.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, numbers.shape, dtype=numbers.dtype, device=f"{NAME}:0", **layout
        )
        tensor.numbers = numbers
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _on_the_cpu(operation, args, kwargs or {})

    def __reduce_ex__(self, protocol):
        return self.numbers.__reduce_ex__(protocol)

    def __deepcopy__(self, memo):
        return self.detach().clone().requires_grad_(self.requires_grad)

    def tolist(self):
        return self.numbers.tolist()


def _on_the_cpu(operation, args, kwargs):
    """Run an operation on the tensors' numbers, and refuse what the real device would."""
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    is_on_device = any(isinstance(tensor, OnDevice) for tensor in tensors)
    cpu_tensors = [
        tensor for tensor in tensors if not isinstance(tensor, OnDevice) and tensor.dim()
    ]
    may_mix = operation is aten.copy_.default
    if operation in TAKE_CPU_INDICES and isinstance(args[0], OnDevice):
        may_mix = not any(tensor.is_floating_point() for tensor in cpu_tensors)
    if is_on_device and cpu_tensors and not may_mix:
        raise RuntimeError(f"{operation} got tensors of two devices.")
    if kwargs.get("device") is not None:
        is_on_device = kwargs["device"].type == NAME
        kwargs = kwargs | {"device": torch.device("cpu")}
    plain_args, plain_kwargs = tree_map_only(OnDevice, lambda x: x.numbers, (args, kwargs))
    output = operation(*plain_args, **plain_kwargs)
    if plain_args and output is plain_args[0] and operation._schema.is_mutable:
        return args[0]
    if is_on_device:
        return tree_map_only(torch.Tensor, OnDevice, output)
    return output


class Factories(TorchDispatchMode):
    """Catches the operations that make a tensor on the device from none, such as torch.zeros."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return _on_the_cpu(operation, args, kwargs or {})


class FromData(TorchFunctionMode):
    """torch.tensor goes past the dispatcher, and so does a list that serves as an index."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") is not None:
            device = kwargs.pop("device")
            return function(*args, **kwargs).to(device)
        if function is torch.Tensor.__getitem__ and isinstance(args[0], OnDevice):
            tensor, index = args
            if not isinstance(index, tuple):
                index = (index,)
            parts = []
            for part in index:
                if isinstance(part, list):
                    part = torch.tensor(part)
                parts.append(part)
            args = (tensor, tuple(parts))
        with torch.autograd.set_multithreading_enabled(False):  # the device has no thread
            return function(*args, **kwargs)


def _empty_strided(size, stride, dtype=None, **_):
    return OnDevice(torch.empty_strided(size, stride, dtype=dtype))


def _copy_from(source, destination, non_blocking=False):
    destination.numbers.copy_(source)
    return destination


@cache
def _install():
    _setup_privateuseone_for_python_backend(NAME)
    _foreach_utils._get_foreach_kernels_supported_devices = lambda: ["cuda"]
    # A mode holds for one thread. These let any other move a tensor to the device.
    torch.library.impl("aten::empty_strided", "PrivateUse1", _empty_strided)
    torch.library.impl("aten::_copy_from", "PrivateUse1", _copy_from)
    Factories().__enter__()
    FromData().__enter__()


class StandIn(CPUAccelerator):
    def __init__(self):
        _install()

    def setup_device(self, device):
        assert device.type == NAME


WORDS = (
    "trainer.accelerator={_target_:tests.training.stand_in.StandIn}",
    f"trainer.strategy={{_target_:lightning.pytorch.strategies.SingleDeviceStrategy,device:'{NAME}:0'}}",
)
