"""A network with weights of its own as a subject: a user's module, or a checkpoint."""

from dataclasses import replace
from pathlib import Path

from torch import nn

from app.config.schema import Arguments, ModelConfig
from app.subjects.checkpoints import network_weights, read_checkpoint, stored_model
from app.subjects.network import NetworkSubject
from app.subjects.pyg import adapted
from app.subjects.reach import MOST_HOPS, hops_heard
from app.subjects.rotation_error import with_rotation_error
from app.subjects.trained import Instance, Saved


def of_module(module: nn.Module, bound: Arguments, layers: int | None) -> NetworkSubject:
    """Make a subject of a network that is built already.

    Args:
        module: The user's network, which is left as it is.
        bound: Keys that override those of its own bound.
        layers: Its depth. The default is its `num_layers`, or else its measured hops.
    """
    layers = layers or getattr(adapted(module), "num_layers", None)
    model = ModelConfig(type(module).__name__, type(module), {"num_layers": layers or 1}, bound)
    subject = with_rotation_error(NetworkSubject(model, trained=Instance(module)))
    if layers:
        return subject
    hops = hops_heard(subject, MOST_HOPS) or 1
    return replace(subject, model=model.changed(num_layers=hops))


def of_checkpoint(path: Path, bound: Arguments, target: str | type | None) -> NetworkSubject:
    """Make a subject of the network in a checkpoint.

    Args:
        path: The `.ckpt` file.
        bound: Keys that override those of its stored bound.
        target: The network's class as the user names it, for one that is not built in.
    """
    checkpoint = read_checkpoint(path)
    model = stored_model(checkpoint, path, target)
    model = replace(model, bound=model.bound | bound)
    weights = network_weights(checkpoint)
    was_asked_for_tensors = checkpoint["hyper_parameters"].get("equivariant", False)
    equivariant = was_asked_for_tensors and NetworkSubject(model).has_equivariant_readout
    return NetworkSubject(model, trained=Saved(model, equivariant, weights))
