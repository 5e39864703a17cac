"""A network with weights of its own as a subject: a user's module, or a checkpoint."""

from dataclasses import replace
from pathlib import Path

from torch import nn

from app.config.schema import Arguments, ModelConfig
from app.subjects.calibration import calibrated
from app.subjects.checkpoints import network_weights, read_checkpoint, stored_model
from app.subjects.network import NetworkSubject
from app.subjects.pyg import adapted
from app.subjects.reach import MOST_HOPS, hops_heard
from app.subjects.trained import Instance, Saved


def of_module(module: nn.Module, bound: Arguments, layers: int | None) -> NetworkSubject:
    """Its layers are as given, or its own `num_layers`, or else its measured hops."""
    layers = layers or getattr(adapted(module), "num_layers", None)
    model = ModelConfig(type(module).__name__, type(module), {"num_layers": layers or 1}, bound)
    subject = calibrated(NetworkSubject(model, trained=Instance(module)))
    if layers:
        return subject
    return replace(subject, model=model.changed(num_layers=hops_heard(subject, MOST_HOPS) or 1))


def of_checkpoint(path: Path, bound: Arguments, target: str | type | None) -> NetworkSubject:
    """`target` is the network's class as the user names it, for one that is not built in."""
    checkpoint = read_checkpoint(path)
    saved = checkpoint["hyper_parameters"]
    model = stored_model(checkpoint, path, target)
    model = replace(model, bound=model.bound | bound)
    weights = network_weights(checkpoint)
    equivariant = saved.get("equivariant", False) and NetworkSubject(model).has_equivariant_readout
    return NetworkSubject(model, trained=Saved(model, equivariant, weights))
