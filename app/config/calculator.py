"""A calculator's config: one of the catalogue, or a target, with the overrides of its keys."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from app.config.catalogue import catalogue
from app.config.composer import Composer, resolved
from app.config.overrides import Setting, Settings, quoted
from app.config.schema import Arguments, take_target
from app.errors import require_choice

GROUP = "calculator"


@dataclass(frozen=True)
class CalculatorConfig:
    name: str
    target: str | Callable[..., Any]
    arguments: Arguments
    requires: str | None = None  # the package to install
    key: str = GROUP  # under which the user set it


def calculator_config(choice: str, settings: Settings, key: str = GROUP) -> CalculatorConfig:
    """`settings` are those below `key`, which is `calculator` or `reference`.

    >>> from app.config.overrides import parse_overrides
    >>> calculator_config("sevennet", parse_overrides(["calculator.model=7net-l3i5"])).name
    'sevennet 7net-l3i5'
    """
    is_named = choice in catalogue(GROUP) or not {":", "."} & set(choice)
    if is_named:
        require_choice(key, choice, catalogue(GROUP))
    first = Setting("+", GROUP if is_named else f"{GROUP}.target", (quoted(choice),), choice)
    renamed = [
        replace(one, prefix=one.prefix or "+", key=GROUP + one.key.removeprefix(key))
        for one in settings.values()
    ]
    overrides = {one.key: one for one in (first, *renamed)}
    arguments = resolved(Composer(None, other_keys=[GROUP]).compose(overrides))[GROUP]
    target = take_target(key, arguments)
    requires = arguments.pop("requires", None) if is_named else None
    name = choice if is_named else choice.replace(":", ".").rpartition(".")[2]
    if "model" in arguments:
        name += f" {arguments['model']}"
    return CalculatorConfig(str(arguments.get("method", name)), target, arguments, requires, key)
