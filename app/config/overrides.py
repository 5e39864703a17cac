"""The words of a command line, such as `model.width=8`, on their way to Hydra.

`rewritten` holds the few ways in which we differ from Hydra's own grammar.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, product
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from app.errors import InputError

# The keys that hold text, by their last part. Hydra would read the folder 2024_10 as 202410.
TEXTS = {"output", "html", "ckpt_path", "default_root_dir", "save_dir", "dirpath", "filename"}
TEXTS |= {"name", "target", "_target_", "start", "reference", "energy_key", "forces_key"}
TEXTS |= {"path", "test_path", "stress_key", "init_from"}
# The keys that hold a list of texts.
TEXT_LISTS = {"data.paths", "pairs", "rows", "columns", "calculator", "results", "cards"}
TEXT_LISTS |= {"elements", "structures"}
# For these keys `a,b` is one value, also in a sweep.
LISTS = {*TEXT_LISTS, "data.frames"}
LIST_ITEM = re.compile(r"""\s*'[^']*'|\s*"[^"]*"|[^,]+""")  # quoted, or up to the next comma

Words = dict[str, str]  # each word as it was typed, by its key: {"model": "model=tfn"}


def by_key(*layers: Iterable[str]) -> Words:
    """Sort words by the key that each sets. The last word for a key counts.

    Args:
        layers: Lists of words, such as a table's defaults and then the user's.

    >>> by_key(["+model.width=8", "seed=1"], ["model.width=16"])
    {'model.width': '+model.width=16', 'seed': 'seed=1'}
    """
    words: Words = {}
    for word in chain(*layers):
        head, equals, _ = word.partition("=")
        key = head.lstrip("+~")
        sets_or_deletes = equals or word.startswith("~")
        if not sets_or_deletes or key.startswith("-") or _parsed(f"{head}=0") is None:
            raise InputError(f"Expected key=value, such as model=mace, not {word!r}.")
        was_added = words.get(key, "").startswith("+")
        if was_added and head == key:
            word = f"+{word}"
        words[key] = word
    return words


def under(words: Words, *sections: str) -> Words:
    """The words that set one of these sections, such as `model`, or a key inside one."""
    return {key: word for key, word in words.items() if key.partition(".")[0] in sections}


def rewritten(word: str) -> str:
    """A word for one run, in Hydra's grammar: text stays as typed, and `a,b` is a list.

    >>> rewritten("output=2024_10"), rewritten("data.frames=0,2")
    ("output='2024_10'", 'data.frames=[0,2]')
    """
    head, equals, typed = word.partition("=")
    key = head.lstrip("+~")
    if not equals or typed == "null":
        return word
    if key in TEXT_LISTS:
        texts = [_as_text(item) for item in _items(typed)]
        return f"{head}=[{','.join(texts)}]"
    if _is_text(key):
        return f"{head}={_as_text(typed)}"
    override = _parsed(word)
    if override is None:
        if typed.startswith(("[", "{")):
            raise InputError(
                f"Cannot read {word!r}. Write a list as [a,b], and quote unusual items."
            )
        return f"{head}={_as_text(typed)}"
    if override.is_sweep_override():
        return f"{head}=[{','.join(_swept(override))}]"
    return word


def value(word: str) -> Any:
    """The value that a word sets, as a number, a text or a list.

    >>> value("data.k=4"), value("output=007")
    (4, '007')
    """
    return OverridesParser.create().parse_override(rewritten(word)).value()


def choices(word: str) -> list[str]:
    """One word for each value of `key=a,b`.

    >>> choices("+model.width=8,16")
    ['+model.width=8', '+model.width=16']
    """
    head, _, typed = word.partition("=")
    key = head.lstrip("+~")
    override = _parsed(word)
    if key in LISTS or override is None or not override.is_sweep_override():
        return [word]
    if _is_text(key):
        return [f"{head}={item}" for item in _items(typed)]
    return [f"{head}={item}" for item in _swept(override)]


def combinations(words: Words) -> Iterator[Words]:
    """The words of each job of a sweep, in Hydra's order: the last key varies fastest."""
    choices_by_key = [choices(word) for word in words.values()]
    for chosen in product(*choices_by_key):
        yield dict(zip(words, chosen, strict=True))


def _is_text(key: str) -> bool:
    return key.rpartition(".")[2] in TEXTS


def _as_text(typed: str) -> str:
    """In quotes, unless Hydra reads it as one text already."""
    override = _parsed(f"key={typed}")
    if override and not override.is_sweep_override() and isinstance(override.value(), str):
        return typed
    return QuotedString(typed, Quote.single).with_quotes()


def _items(typed: str) -> list[str]:
    """The items of `a,b` or of `[a,b]`."""
    if typed.startswith("[") and typed.endswith("]"):
        typed = typed[1:-1]
    return [item.strip() for item in LIST_ITEM.findall(typed)]


def _swept(override: Override) -> list[str]:
    """The values of `1,2,3` or of `range(1,4)`."""
    is_listed = override.is_range_sweep() or override.is_choice_sweep()
    if not is_listed or "glob(" in str(override.input_line):
        raise InputError(f"List the values of {override.input_line}, as in 1,2,3.")
    return list(override.sweep_string_iterator())


@cache
def _parsed(word: str) -> Override | None:
    try:
        return OverridesParser.create().parse_override(word)
    except HydraException:
        return None
