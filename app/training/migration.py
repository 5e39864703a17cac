"""Checkpoints of earlier format versions, brought to the next."""

from typing import Any

import torch

from app.config.schema import RunConfig
from app.errors import InputError
from app.families.building import make_pair

# What these networks did up to format 2, when it was no setting yet.
SETTINGS_OF_FORMAT_2 = {
    "app.models.gemnet.GemNet": {"sines": False},
    "app.models.spherenet.SphereNet": {"coincident": 1e-3},
}


def from_format_1(old: Any) -> Any:
    """Format 1 held an ensemble of one, the config as its hyperparameter, and no statistics."""
    config = RunConfig.read(old["hyper_parameters"]["config"])
    weights = {
        name.replace("networks.0.", "network.", 1): tensor
        for name, tensor in old["state_dict"].items()
    }
    for name in ("head.weight", "head.bias"):
        weights[name] = weights[name][0]
    for name in ("head.centre", "head.scale"):
        weights[name] = torch.zeros_like(weights["head.weight"])
    [optimiser] = old["optimizer_states"]
    for index in optimiser["param_groups"][0]["params"][-2:]:  # the head's
        moments = optimiser["state"].get(index, {})
        for name in moments.keys() & {"exp_avg", "exp_avg_sq"}:
            moments[name] = moments[name][0]
    training = config.training
    hyperparameters = {
        "model": config.model.as_dict(),
        "lr": training.recipe.lr,
        "standardise": training.recipe.standardise,
        "seed": training.seed,
        "equivariant": _is_oriented(config),
        "precision": training.precision,
    }
    return old | {
        "format_version": 2,
        "config": config.composed,
        "hyper_parameters": hyperparameters,
        "state_dict": weights,
    }


def from_format_2(old: Any) -> Any:
    new = old | {"format_version": 3}
    for key in old.keys() & {"config", "hyper_parameters"}:
        model = old[key]["model"]
        target = str(model.get("target", model.get("_target_"))).replace(":", ".")
        new[key] = old[key] | {"model": SETTINGS_OF_FORMAT_2.get(target, {}) | model}
    return new


MIGRATIONS = {1: from_format_1, 2: from_format_2}


def _is_oriented(config: RunConfig) -> bool:
    try:
        return make_pair(config.data).oriented
    except InputError:  # the structure files are gone, and pairs from files never are
        return False
