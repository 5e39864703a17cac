"""The audit from Python, and the assertion for a user's own test suite."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from app.config.catalogue import catalogue
from app.config.composer import Composer, resolved, run_config
from app.config.overrides import parse_overrides
from app.config.schema import Arguments, ModelConfig
from app.config.targets import as_boolean
from app.errors import InputError, require_choice
from app.experiments.audit.card import report_card
from app.geometry.graph import Pair
from app.oracle.bound import Bound
from app.oracle.files import file_pair
from app.storage import Json, plain_data
from app.subjects.network import NetworkSubject

Model = str | Callable[..., Any]


def audit(
    model: Model,
    *,
    pairs: Sequence[str | Path] = (),
    train: bool = False,
    bound: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> Json:
    """A model's report card, as in `audit.json`.

    `model` is a class, `"my_net.py:MyNet"` or the name of a config, and `arguments` such as
    `num_layers` go to its constructor. `pairs` are further pair files. `train` also trains on each
    pair, and the keys of `bound` override those that the model declares.

    >>> card = audit("schnet", num_layers=1, width=4)
    >>> card["body_order"], card["violations"]
    (2, [])
    """
    training = run_config().training if as_boolean("train", train) else None
    subject = NetworkSubject(model_config(model, bound, arguments))
    return plain_data(report_card(subject, user_pairs(pairs), training))


def assert_sound(model: Model, **options: Any) -> None:
    """Fail, naming each fault, unless the audit finds none. It takes the options of `audit`.

    >>> assert_sound("egnn", num_layers=1, width=4)
    """
    __tracebackhide__ = True  # pytest then points at the user's line
    card = audit(model, **options)
    if faults := card["violations"] + card["warnings"]:
        raise AssertionError("\n".join([f"{card['model']} is not sound:", *faults]))


def user_pairs(paths: Sequence[str | Path] | str | Path) -> dict[str, Pair]:
    listed = [paths] if isinstance(paths, str | Path) else paths
    return {str(path): file_pair([str(path)]) for path in listed}


def model_config(
    model: Model, bound: Mapping[str, Any] | None, arguments: Arguments
) -> ModelConfig:
    section = _section(model) | arguments
    declared = asdict(bound) if isinstance(bound, Bound) else bound or {}
    if not isinstance(declared, Mapping):
        raise InputError('bound is a dict such as {"test": "gwl", "hops": 3, "group": "O3"}.')
    section["bound"] = {**(section.get("bound") or {}), **declared}
    return ModelConfig.read(section)


def _section(model: Model) -> Arguments:
    """Only the group `model` is read, since the caller's ./conf may serve a program of theirs."""
    if not isinstance(model, str) or not (model in catalogue("model") or model.isidentifier()):
        return {"target": model, "num_layers": 3}
    require_choice("model", model, catalogue("model"))
    return resolved(Composer(None).compose(parse_overrides([f"+model={model}"])))["model"]
