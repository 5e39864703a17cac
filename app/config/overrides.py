"""The words of a command line, such as `model.width=8`, on their way to Hydra.

`rewritten` holds the few ways in which we differ from Hydra's own grammar.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from app.errors import InputError

# By a key's last part. Hydra would read the folder 2024_10 as the number 202410.
TEXTS = {"output", "html", "ckpt_path", "default_root_dir", "save_dir", "dirpath", "filename"}
TEXTS |= {"name", "target", "_target_", "start", "reference", "energy_key", "forces_key"}
TEXTS |= {"path", "test_path", "stress_key", "init_from"}
TEXT_LISTS = {"data.paths", "pairs", "rows", "columns", "calculator", "results", "cards"}
TEXT_LISTS |= {"elements", "structures"}
LISTS = {*TEXT_LISTS, "data.frames"}

Words = dict[str, str]  # by key, each as it was typed


def by_key(*layers: Iterable[str]) -> Words:
    """The last word for a key counts. If an earlier one has added the key, so does the last."""
    words: Words = {}
    for word in (word for layer in layers for word in layer):
        head, equals, _ = word.partition("=")
        key = head.lstrip("+~")
        if not (equals or word.startswith("~")) or key.startswith("-") or not _parsed(f"{head}=0"):
            raise InputError(f"Expected key=value, such as model=mace, not {word!r}.")
        words[key] = f"+{word}" if head == key and words.get(key, "").startswith("+") else word
    return words


def under(words: Words, *sections: str) -> Words:
    """The words that set one of these sections, or a key inside one."""
    return {key: word for key, word in words.items() if key.partition(".")[0] in sections}


def rewritten(word: str) -> str:
    """A word for one run, in Hydra's grammar: text stays as typed, and `a,b` is a list.

    >>> rewritten("output=2024_10"), rewritten("data.frames=0,2")
    ("output='2024_10'", 'data.frames=[0,2]')
    """
    head, equals, typed = word.partition("=")
    key, override = head.lstrip("+~"), _parsed(word)
    if not equals or typed == "null":
        return word
    if key in TEXT_LISTS:
        return f"{head}=[{','.join(map(_as_text, _items(typed)))}]"
    if override is None and typed.startswith(("[", "{")) and not _is_text(key):
        raise InputError(f"Cannot read {word!r}. Write a list as [a,b], and quote unusual items.")
    if override is None or _is_text(key):
        return f"{head}={_as_text(typed)}"
    return f"{head}=[{','.join(_swept(override))}]" if override.is_sweep_override() else word


def value(word: str) -> Any:
    return OverridesParser.create().parse_override(rewritten(word)).value()


def choices(word: str) -> list[str]:
    """One word for each value of `key=a,b`.

    >>> choices("+model.width=8,16")
    ['+model.width=8', '+model.width=16']
    """
    head, _, typed = word.partition("=")
    key, override = head.lstrip("+~"), _parsed(word)
    if key in LISTS or override is None or not override.is_sweep_override():
        return [word]
    return [f"{head}={one}" for one in (_items(typed) if _is_text(key) else _swept(override))]


def combinations(words: Words) -> Iterator[Words]:
    """The jobs of a sweep, in Hydra's order: the last key varies fastest."""
    for chosen in product(*map(choices, words.values())):
        yield dict(zip(words, chosen, strict=True))


def _is_text(key: str) -> bool:
    return key.rpartition(".")[2] in TEXTS


def _as_text(typed: str) -> str:
    override = _parsed(f"key={typed}")
    is_text = override and not override.is_sweep_override() and isinstance(override.value(), str)
    return typed if is_text else QuotedString(typed, Quote.single).with_quotes()


def _items(typed: str) -> list[str]:
    inside = typed[1:-1] if typed.startswith("[") and typed.endswith("]") else typed
    return [item.strip() for item in re.findall(r"""\s*'[^']*'|\s*"[^"]*"|[^,]+""", inside)]


def _swept(override: Override) -> list[str]:
    if not (override.is_range_sweep() or override.is_choice_sweep()) or "glob(" in str(
        override.input_line
    ):
        raise InputError(f"List the values of {override.input_line}, as in 1,2,3.")
    return list(override.sweep_string_iterator())


@cache
def _parsed(word: str) -> Override | None:
    try:
        return OverridesParser.create().parse_override(word)
    except HydraException:
        return None
