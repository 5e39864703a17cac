"""Checkpoints of earlier format versions, brought to the next."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch

from app.config.schema import RunConfig
from app.errors import InputError
from app.families.building import make_pair

# What the built-in networks did up to each format, where a checkpoint of it does not say.
SETTINGS_OF_FORMAT_2 = {
    "gemnet.GemNet": {"sines": False},
    "spherenet.SphereNet": {"coincident": 1e-3},
}
_RADIUS, _SUMS, _NEAR = {"max_radius": 10.0}, {"normalise": False}, {"long_range": False}
SETTINGS_OF_FORMAT_3 = {
    "gin.GIN": _SUMS,
    "disgnn.DisGNN": _RADIUS,
    "schnet.SchNet": _RADIUS | _SUMS,
    "dimenet.DimeNet": _RADIUS | _SUMS,
    "spherenet.SphereNet": _RADIUS | _SUMS,
    "gemnet.GemNet": _RADIUS | _SUMS,
    "egnn.EGNN": _SUMS | _NEAR,
    "gvp.GVPGNN": _RADIUS | _NEAR,
    "painn.PaiNN": _RADIUS | _SUMS | _NEAR,
    "tfn.TFN": _RADIUS | _SUMS | _NEAR,
    "mace.MACE": _RADIUS | _NEAR,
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


def _with_settings(version: int, settings: Mapping[str, Any], old: Any) -> Any:
    new = old | {"format_version": version}
    for key in old.keys() & {"config", "hyper_parameters"}:
        model = old[key]["model"]
        target = str(model.get("target", model.get("_target_"))).replace(":", ".")
        implied = (
            settings.get(target.removeprefix("app.models.")) if target.startswith("app.") else {}
        )
        new[key] = old[key] | {"model": (implied or {}) | model}
    return new


MIGRATIONS: dict[int, Callable[[Any], Any]] = {
    1: from_format_1,
    2: partial(_with_settings, 3, SETTINGS_OF_FORMAT_2),
    3: partial(_with_settings, 4, SETTINGS_OF_FORMAT_3),
}


def _is_oriented(config: RunConfig) -> bool:
    try:
        return make_pair(config.data).oriented
    except InputError:  # the structure files are gone, and pairs from files never are
        return False
