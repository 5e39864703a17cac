"""Checkpoints of earlier format versions, brought to today's as they are read.

Each `from_format_N` takes a checkpoint of format N and returns one of format N + 1.
"""

import math
from collections.abc import Mapping
from typing import Any

import torch

from app.config.schema import Arguments, RunConfig
from app.config.trust import is_built_in
from app.config.upgrade import upgraded
from app.errors import InputError
from app.families.building import make_pair

FORMAT_VERSION = 5

# What the built-in networks did up to each format, where a checkpoint of it does not say.
SETTINGS_OF_FORMAT_2: dict[str, Arguments] = {
    "gemnet.GemNet": {"sines": False},
    "spherenet.SphereNet": {"coincident": 1e-3},
}
SETTINGS_OF_FORMAT_3: dict[str, Arguments] = {
    "gin.GIN": {"normalise": False},
    "disgnn.DisGNN": {"max_radius": 10.0},
    "schnet.SchNet": {"max_radius": 10.0, "normalise": False},
    "dimenet.DimeNet": {"max_radius": 10.0, "normalise": False},
    "spherenet.SphereNet": {"max_radius": 10.0, "normalise": False},
    "gemnet.GemNet": {"max_radius": 10.0, "normalise": False},
    "egnn.EGNN": {"normalise": False, "long_range": False},
    "gvp.GVPGNN": {"max_radius": 10.0, "long_range": False},
    "painn.PaiNN": {"max_radius": 10.0, "normalise": False, "long_range": False},
    "tfn.TFN": {"max_radius": 10.0, "normalise": False, "long_range": False},
    "mace.MACE": {"max_radius": 10.0, "long_range": False, "max_product_ell": 3},
}
# A pair's fingerprint has four sums for each graph: of z, pos, the edges and the lattice.
EDGE_SUMS = (2, 6)


def upgraded_checkpoint(checkpoint: Any) -> Any:
    """Take a checkpoint, as `torch.load` gives it, through each format up to `FORMAT_VERSION`."""
    while checkpoint.get("format_version") in MIGRATIONS:
        migrate = MIGRATIONS[checkpoint["format_version"]]
        checkpoint = migrate(checkpoint)
    return checkpoint


def from_format_1(old: Any) -> Any:
    """Format 1 held an ensemble of one, the config as its hyperparameter, and no statistics."""
    config = RunConfig.read(upgraded(old["hyper_parameters"]["config"]))

    weights = {}
    for name, tensor in old["state_dict"].items():
        weights[name.replace("networks.0.", "network.", 1)] = tensor
    for name in ("head.weight", "head.bias"):
        weights[name] = weights[name][0]  # the first dimension counted the ensemble's seeds
    for name in ("head.centre", "head.scale"):
        weights[name] = torch.zeros_like(weights["head.weight"])

    # Adam's moments of the head have the same extra dimension.
    [optimiser] = old["optimizer_states"]
    head_parameters = optimiser["param_groups"][0]["params"][-2:]
    for index in head_parameters:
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
    """GemNet had no sines of its dihedrals then, and SphereNet had another threshold."""
    return _with_settings(old, SETTINGS_OF_FORMAT_2) | {"format_version": 3}


def from_format_3(old: Any) -> Any:
    """No setting of a network followed the data then, and a crystal's edges had another order.

    The edges follow from the atoms and the cell, so the fingerprint can do without their sum.
    """
    new = _with_settings(old, SETTINGS_OF_FORMAT_3) | {"format_version": 4}
    if "pair" in old:
        fingerprint = list(old["pair"])
        for index in EDGE_SUMS:
            is_crystal = index < len(fingerprint) and fingerprint[index + 1] != 0
            if is_crystal:
                fingerprint[index] = math.nan
        new["pair"] = fingerprint
    return new


def from_format_4(old: Any) -> Any:
    """A checkpoint did not state its task then. Only a fit had the elements' reference energies.

    A fit left no frame out, and took the `energy` also where there was a free energy. It had no
    wall and was not told the state, as a `Calibration` without those fields says.
    """
    new = old | {"format_version": 5, "task": "pair"}
    if "reference" in old["hyper_parameters"]:
        new["task"] = "energy"
    if "config" in old:
        new["config"] = upgraded(old["config"])
        data = old["config"].get("data", {})
        if data.get("family") == "labelled" and data.get("energy_key") is None:
            new["config"]["data"] = data | {"energy_key": "energy"}
    return new


MIGRATIONS = {1: from_format_1, 2: from_format_2, 3: from_format_3, 4: from_format_4}


def _with_settings(old: Any, settings: Mapping[str, Arguments]) -> Any:
    """The checkpoint with its built-in network's `settings` spelt out, in both of its configs."""
    new = dict(old)
    if "config" in old:
        new["config"] = upgraded(old["config"])
    for key in old.keys() & {"config", "hyper_parameters"}:
        model = upgraded(old[key])["model"]
        target = str(model["target"]).replace(":", ".")
        implied: Arguments = {}
        if target.startswith("app.models."):
            implied = settings.get(target.removeprefix("app.models."), {})
        new[key] = new[key] | {"model": implied | model}
    return new


def _is_oriented(config: RunConfig) -> bool:
    """Whether the label of the run's pair is its orientation."""
    if not is_built_in("data", config.data.target):  # a file runs no code that it names
        return False
    try:
        return make_pair(config.data).oriented
    except InputError:  # the structure files are gone, and pairs from files are never oriented
        return False
