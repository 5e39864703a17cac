"""Which code a stored file may name. People download each other's checkpoints."""

import shlex
from collections.abc import Mapping
from functools import cache
from typing import Any

import yaml

from app.config.catalogue import BUILT_IN
from app.config.targets import home_and_name
from app.errors import InputError


def is_built_in(group: str, target: Any) -> bool:
    """Whether `target` is exactly one of our own networks, or of our own data.

    Args:
        group: `model` or `data`.
        target: As a stored file has it. Nothing is imported.

    >>> is_built_in("model", "app.models.tfn.TFN"), is_built_in("model", "app.models.tfn:Network")
    (True, False)
    """
    return isinstance(target, str) and home_and_name(target) in _built_in(group)


def as_words(settings: Mapping[str, Any]) -> str:
    """Overrides that are safe to paste into a shell, whatever a file has put into them.

    >>> as_words({"model.target": "net.py:Net", "logger.name": "a; b"})
    "model.target=net.py:Net 'logger.name=a; b'"
    """
    words = []
    for key, value in settings.items():
        printable = filter(str.isprintable, f"{key}={value}")
        words.append("".join(printable))
    return shlex.join(words)


def unnamed_code(source: Any, remedy: str) -> InputError:
    """The error for a file that names code which the user has not named.

    Args:
        source: The file.
        remedy: The words with which the user can name that code, as `as_words` gives them.
    """
    return InputError(
        f"{source} names code that is not built in, and a file may not run that by itself. "
        f"If you trust that code, name it again: {remedy}"
    )


@cache
def _built_in(group: str) -> set[tuple[str, str]]:
    """The home and the name of our own targets. ./conf does not count: it may have come along."""
    targets = set()
    for file in (BUILT_IN / group).glob("*.yaml"):
        config = yaml.safe_load(file.read_bytes())
        home, name = home_and_name(config.get("target"))
        if home.startswith("app."):
            targets.add((home, name))
    return targets
