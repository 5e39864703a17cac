"""What the user names, as a network that can be probed."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from torch import nn

from app.config.catalogue import catalogue
from app.config.composer import Composer, resolved
from app.config.options import refuse_unused
from app.config.overrides import parse_overrides
from app.config.schema import Arguments, ModelConfig
from app.errors import InputError, require_choice
from app.experiments.audit.receptive_field import hops_heard
from app.experiments.audit.symmetry import relative_error
from app.oracle.bound import Bound
from app.subjects.network import NetworkSubject
from app.subjects.subject import ROUNDING
from app.subjects.trained import FLOAT32, Instance, Saved

MOST_HOPS = 12  # that are looked for in a module that declares none

Declared = Mapping[str, Any] | None


def network_subject(model: Any, bound: Declared, arguments: Arguments) -> NetworkSubject:
    """From a module, a checkpoint, a class, a target or a config's name."""
    if isinstance(model, nn.Module):
        return instance_subject(model, bound, arguments)
    if isinstance(model, str | Path) and Path(model).suffix == ".ckpt":
        refuse_unused(arguments, "the checkpoint has its own")
        return checkpoint_subject(Path(model).expanduser(), bound)
    section = _section(model) | arguments
    section["bound"] = {**(section.get("bound") or {}), **_as_dict(bound)}
    return NetworkSubject(ModelConfig.read(section))


def instance_subject(module: nn.Module, bound: Declared, arguments: Arguments) -> NetworkSubject:
    """Its layers are as given, or its own `num_layers`, or else its measured hops."""
    if others := sorted(arguments.keys() - {"num_layers"}):
        raise InputError(f"{others[0]} would have no effect: the module is built already.")
    layers = arguments.get("num_layers", getattr(module, "num_layers", None))
    model = ModelConfig(
        type(module).__name__, lambda: None, {"num_layers": layers or 1}, _as_dict(bound)
    )
    subject = NetworkSubject(model, trained=Instance(module))
    if Instance(module).has_rounded_constants:
        error = relative_error(subject, "rotation") or 0
        if 100 * ROUNDING < error < 10 * FLOAT32:
            subject = replace(subject, trained=Instance(module, rounding=error))
    if layers:
        return subject
    return replace(subject, model=model.changed(num_layers=hops_heard(subject, MOST_HOPS) or 1))


def checkpoint_subject(path: Path, bound: Declared) -> NetworkSubject:
    from app.training.checkpoints import read_checkpoint  # Lightning is slow to import

    checkpoint = read_checkpoint(path)
    saved, state = checkpoint["hyper_parameters"], checkpoint["state_dict"]
    model = ModelConfig.read(saved["model"])
    model = replace(model, bound=model.bound | _as_dict(bound))
    weights = {
        key.removeprefix("network."): state[key] for key in state if key.startswith("network.")
    }
    equivariant = saved["equivariant"] and NetworkSubject(model).has_equivariant_readout
    return NetworkSubject(model, trained=Saved(model, equivariant, weights))


def _as_dict(bound: Any) -> Arguments:
    declared = asdict(bound) if isinstance(bound, Bound) else bound or {}
    if not isinstance(declared, Mapping):
        raise InputError('bound is a dict such as {"test": "gwl", "hops": 3, "group": "O3"}.')
    return dict(declared)


def _section(model: Any) -> Arguments:
    """Only the group `model` is read, since the caller's ./conf may serve a program of theirs."""
    if not isinstance(model, str) or not (model in catalogue("model") or model.isidentifier()):
        return {"target": model, "num_layers": 3}
    require_choice("model", model, catalogue("model"))
    return resolved(Composer(None).compose(parse_overrides([f"+model={model}"])))["model"]
