"""One `key=value` in Hydra's grammar. Paths and labels stay as typed, and `a,b` may be a list."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any, Self

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, Quote, QuotedString
from hydra.errors import HydraException

from app.config.catalogue import catalogue
from app.errors import InputError

# By a key's last part. Hydra would read the folder 2024_10 as the number 202410.
TEXTS = {"output", "ckpt_path", "default_root_dir", "save_dir", "dirpath", "filename"}
TEXTS |= {"name", "target", "_target_"}
TEXT_LISTS = {"data.paths", "pairs", "rows", "columns"}
TEXT_LISTS |= {"calculator", "results", "cards", "elements"}
LISTS = {*TEXT_LISTS, "data.frames"}


@dataclass(frozen=True)
class Setting:
    """An override, parsed.

    >>> Setting.parse("+model.width=8,16").values
    [8, 16]
    >>> Setting.parse("output=2024_10").value
    '2024_10'
    """

    prefix: str  # Hydra's +, ++ or ~
    key: str
    choices: tuple[str, ...]  # the value in Hydra's grammar; several for `a,b`, none for `~key`
    typed: str  # the value as the user wrote it

    @classmethod
    def parse(cls, text: str) -> Self:
        head, equals, typed = text.partition("=")
        key = head.lstrip("+~")
        prefix = head.removesuffix(key)
        if not (equals or prefix == "~") or key.startswith("-") or not _parsed(f"{head}=0"):
            raise InputError(f"Expected key=value, such as model=mace, not {text!r}.")
        setting = cls(prefix, key, _choices(key, typed) if equals else (), typed)
        return setting.joined() if key in LISTS else setting

    def __str__(self) -> str:
        return self.prefix + "=".join([self.key, *self.joined().choices])

    @property
    def value(self) -> Any:
        return _value(self.joined().choices[0]) if self.choices else None

    @property
    def values(self) -> list[Any]:
        """The items of `a,b` or `[a,b]`, or the one value."""
        return self.value if isinstance(self.value, list) else [self.value]

    @property
    def is_sweep(self) -> bool:
        return len(self.choices) > 1

    def joined(self) -> Self:
        """`a,b` as one value: a list, or a text with a comma in it."""
        if not self.is_sweep:
            return self
        whole = quoted(self.typed) if _is_text(self.key) else f"[{','.join(self.choices)}]"
        return replace(self, choices=(whole,))

    def split(self) -> list[Self]:
        """`a,b` as one setting for each."""
        if not self.is_sweep:
            return [self]
        return [replace(self, choices=(one,), typed=str(_value(one))) for one in self.choices]


Settings = dict[str, Setting]


def parse_overrides(overrides: Iterable[str]) -> Settings:
    """By key. As in Hydra, the last of two settings of one key counts."""
    return merged(*({setting.key: setting} for setting in map(Setting.parse, overrides)))


def merged(*layers: Settings) -> Settings:
    """Later layers win. A key that an earlier one has added needs no second plus."""
    settings: Settings = {}
    for layer in layers:
        for key, setting in layer.items():
            was_added = key in settings and "+" in settings[key].prefix and not setting.prefix
            settings[key] = replace(setting, prefix=settings[key].prefix) if was_added else setting
    return settings


def combinations(settings: Settings) -> Iterator[Settings]:
    """The jobs of a sweep, in Hydra's order: the last key varies fastest."""
    for chosen in product(*(setting.split() for setting in settings.values())):
        yield dict(zip(settings, chosen, strict=True))


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _is_text(key: str) -> bool:
    return key.rpartition(".")[2] in TEXTS or key in ("start", "energy_key", "forces_key")


def _choices(key: str, typed: str) -> tuple[str, ...]:
    override = _parsed(f"{key}={typed}")
    if override is None and typed.startswith(("[", "{")) and key not in ("rows", "columns"):
        raise InputError(
            f"Cannot read '{key}={typed}'. Write a list as [a,b], and quote items with unusual "
            f"characters: \"{key}=['a (1).xyz','b.xyz']\"."
        )
    if override is None:  # a path or a label with characters that the grammar lacks
        return _split(typed) if key in TEXT_LISTS else (quoted(typed),)
    if isinstance(pattern := override.value(), Glob):
        return tuple(pattern.filter(list(catalogue(key)))) or (quoted(typed),)
    if override.is_interval_sweep():
        raise InputError(f"{key}={typed} has no end of values. List them, as in {key}=1,2,3.")
    choices = tuple(override.sweep_string_iterator()) if override.is_sweep_override() else (typed,)
    if key in TEXT_LISTS or _is_text(key):
        values = [_value(choice) for choice in choices]
        items = values[0] if isinstance(values[0], list) else values
        if typed != "null" and not all(isinstance(item, str) for item in items):
            return _split(typed) if key in TEXT_LISTS else _split(f"[{typed}]")
    return choices


def _split(typed: str) -> tuple[str, ...]:
    inside = typed[1:-1] if typed.startswith("[") and typed.endswith("]") else typed
    items = (item.strip() for item in inside.split(","))
    return tuple(item if item.startswith(("'", '"')) else quoted(item) for item in items)


@cache
def _parsed(text: str) -> Override | None:
    try:
        return OverridesParser.create().parse_override(text)
    except HydraException:
        return None


def _value(choice: str) -> Any:
    override = _parsed(f"key={choice}")
    if override is None:
        raise InputError(f"Cannot read the value {choice}.")
    return override.value()
