"""The audit, and the assertion for a user's own test suite."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from app.config import Config, build_config, catalogue, model_name
from app.errors import Diverged, InputError
from app.experiments.audit import expressivity, findings
from app.experiments.audit.probes import built_in_pairs, generic_graphs
from app.experiments.audit.receptive_field import check_receptive_field
from app.experiments.audit.robustness import check_robustness
from app.experiments.audit.symmetry import check_symmetry
from app.geometry.graph import Pair
from app.models.blame import ModelError
from app.models.building import declared_bound
from app.models.separation import awake_networks, outputs
from app.oracle.files import file_pair
from app.report.wording import diagnosis

Model = str | Callable[..., Any]


def audit(
    model: Model,
    *,
    pairs: Sequence[str | Path] = (),
    train: bool = False,
    bound: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> dict[str, Any]:
    """A model's report card, as in `audit.json`.

    `model` is a class, `"my_net.py:MyNet"` or a built-in name, and `arguments` such as
    `num_layers` go to its constructor. `pairs` are further pair files.
    """
    is_named = isinstance(model, str) and (model in catalogue("model") or model.isidentifier())
    config = build_config({"model": model} if is_named else {"model": "custom", "model.target": ""})
    config["model"] |= arguments | {"bound": bound} | ({} if is_named else {"target": model})
    return report_card(config, user_pairs(pairs), train)


def assert_sound(model: Model, **options: Any) -> None:
    """Fail, naming each fault, unless the audit finds none. It takes the options of `audit`."""
    __tracebackhide__ = True  # pytest then points at the user's line
    card = audit(model, **options)
    if faults := card["violations"] + card["warnings"]:
        raise AssertionError("\n".join([f"{card['model']} is not sound:", *faults]))


def user_pairs(paths: Sequence[str | Path]) -> dict[str, Pair]:
    return {str(path): file_pair([str(path)]) for path in paths}


def report_card(
    config: Config,
    more_pairs: Mapping[str, Pair],
    train: bool,
    announce: Callable[[str], None] = lambda stage: None,
) -> dict[str, Any]:
    if train and config["trainer"]["devices"] != 1:
        raise InputError("The audit trains on one device. Drop trainer.devices.")
    model, pairs = config["model"], {**built_in_pairs(), **more_pairs}
    networks = awake_networks(model)
    _require_signal(networks, model_name(model))
    bound = declared_bound(networks[0], model)
    checks: dict[str, Callable[[], Any]] = {
        "symmetry": lambda: check_symmetry(model, networks, bound.group),
        "robustness": lambda: check_robustness(model),
        "receptive_field": lambda: check_receptive_field(networks, bound.hops),
        "pairs": lambda: expressivity.check_pairs(model, networks, pairs),
        "min_layers": lambda: expressivity.min_layers(model),
        "body_order": lambda: expressivity.body_order(model),
        "chirality": lambda: expressivity.sees_chirality(networks),
        "highest_fold": lambda: expressivity.highest_fold(model),
    }
    card = {"model": model_name(model), "num_layers": model["num_layers"], "bound": asdict(bound)}
    for name, check in checks.items():
        announce(f"Measuring {name.replace('_', ' ')}")
        card[name] = check()
    for name, pair in pairs.items() if train else ():
        announce(f"Training on {name}")
        card["pairs"][name] |= _trained(config, pair, card["pairs"][name]["separated"])
    card["violations"] = findings.violations(card)
    card["warnings"] = findings.warnings(card)
    return card | {"summary": findings.summary(card)}


def _require_signal(networks: Sequence[Any], name: str) -> None:
    """A constant would pass every symmetry check and fail every pair, and prove nothing."""
    for values in (outputs(network, generic_graphs()) for network in networks):
        if not values.isfinite().all():
            raise ModelError(
                f"{name} gives NaN or infinity on ordinary graphs; there is nothing to audit."
            )
        if (values == values[0]).all():
            raise ModelError(
                f"{name} gives the same output (zero, or a constant) for different graphs, even "
                "with its zero weights made random. That is no evidence of invariance."
            )


def _trained(config: Config, pair: Pair, separated: bool | None) -> dict[str, Any]:
    from app.training.fitting import make_classifier, train_quietly

    try:
        [accuracy] = train_quietly(make_classifier(config, [config["seed"]], pair))
    except Diverged:
        return {"accuracy": None, "trained": "NaN in training"}
    return {"accuracy": accuracy, "trained": "learned" if accuracy == 1 else diagnosis(separated)}
