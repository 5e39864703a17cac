"""Checkpoints of earlier format versions, brought to today's as they are read."""

import math
from collections.abc import Mapping
from typing import Any

import torch

from app.config.schema import RunConfig
from app.config.trust import is_built_in
from app.config.upgrade import upgraded
from app.errors import InputError
from app.families.building import make_pair

FORMAT_VERSION = 5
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
    "mace.MACE": _RADIUS | _NEAR | {"max_product_ell": 3},
}


def upgraded_checkpoint(checkpoint: Any) -> Any:
    while (version := checkpoint.get("format_version")) in MIGRATIONS:
        checkpoint = MIGRATIONS[version](checkpoint)
    return checkpoint


def from_format_1(old: Any) -> Any:
    """Format 1 held an ensemble of one, the config as its hyperparameter, and no statistics."""
    config = RunConfig.read(upgraded(old["hyper_parameters"]["config"]))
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
    return _with_settings(old, SETTINGS_OF_FORMAT_2) | {"format_version": 3}


def from_format_3(old: Any) -> Any:
    """A crystal's edges had another order then. They follow from its atoms and its cell."""
    new = _with_settings(old, SETTINGS_OF_FORMAT_3) | {"format_version": 4}
    if "pair" in old:  # for each graph: z, pos, edges, lattice
        sums = old["pair"]
        new["pair"] = [
            math.nan if i in (2, 6) and sums[i + 1] else one for i, one in enumerate(sums)
        ]
    return new


def from_format_4(old: Any) -> Any:
    """A fit left no frame out then, and took the `energy` also where there was a free energy.

    It had no wall and was not told the state, as a `Calibration` without those fields says.
    """
    new = old | {"format_version": 5}
    if "config" in old:
        new["config"] = upgraded(old["config"])
    data = old.get("config", {}).get("data", {})
    if data.get("family") == "labelled" and data.get("energy_key") is None:
        new["config"] = new["config"] | {"data": data | {"energy_key": "energy"}}
    return new


MIGRATIONS = {1: from_format_1, 2: from_format_2, 3: from_format_3, 4: from_format_4}


def _with_settings(old: Any, settings: Mapping[str, Any]) -> Any:
    new = old | ({"config": upgraded(old["config"])} if "config" in old else {})
    for key in old.keys() & {"config", "hyper_parameters"}:
        model = upgraded(old[key])["model"]
        package, _, name = str(model["target"]).replace(":", ".").partition(".models.")
        implied = settings.get(name, {}) if package == "app" else {}
        new[key] = new[key] | {"model": implied | model}
    return new


def _is_oriented(config: RunConfig) -> bool:
    if not is_built_in("data", config.data.target):  # a file runs no code that it names
        return False
    try:
        return make_pair(config.data).oriented
    except InputError:  # the structure files are gone, and pairs from files never are
        return False
