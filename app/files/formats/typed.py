"""Values from the text that a file has for them: numbers, and ids that only look like numbers."""

import re
from collections.abc import Iterable
from functools import lru_cache

WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][+-]?\d+)?")
PADDED = re.compile(r"0\d+|\d{19,}")  # as a number, it would lose digits
EXPONENTS = str.maketrans("dD", "ee")
MOST_DIGITS = 18  # of a whole number that NumPy can hold
# Keys such as `id`, `material_id`, `file name`, `refcode` and `structureID`.
ID = re.compile(
    r"(?i:(.*[\W_])?((mp|mb|mol|j|s|u|uu|c|ref)?ids?|identifier|hash|(file)?names?|title"
    r"|(ref)?code|key))"
    r"|.*[a-z](ID|Id)"
)


class SpelledNumber(float):
    """A number that is written again as it was typed, since `1e10` may be an id after all."""

    spelling: str

    def __new__(cls, spelling: str) -> "SpelledNumber":
        number = super().__new__(cls, spelling.translate(EXPONENTS))
        number.spelling = spelling
        return number

    def __getnewargs__(self) -> tuple[str]:  # type: ignore[override]
        return (self.spelling,)


@lru_cache(maxsize=1024)
def is_id(key: str) -> bool:
    """Whether a key holds a name, whose digits must stay as they are.

    >>> [is_id(key) for key in ("material_id", "Name", "fluid")]
    [True, True, False]
    """
    return bool(ID.fullmatch(key))


def as_count(digits: str) -> int:
    """The number of atoms that a file states. An absurdly long one is cut, and still too large."""
    return int(digits[:MOST_DIGITS])


def as_floats(words: Iterable[str]) -> list[str]:
    """Numbers as Python writes them. Fortran writes 1D-3, and Mathematica 1*^-3."""
    return [word.replace("*^", "e").translate(EXPONENTS) for word in words]


def as_typed(key: str, text: str) -> object:
    """The number that a text under this key is, or else the text.

    >>> as_typed("gap", "1.50"), as_typed("gap", "0"), as_typed("gap", "007"), as_typed("id", "1e3")
    (1.5, 0, '007', '1e3')
    """
    if WHOLE_NUMBER.fullmatch(text):
        return int(text)
    if is_id(key) or not NUMBER.fullmatch(text) or PADDED.fullmatch(text):
        return text
    if "." not in text:
        return SpelledNumber(text)
    return float(text.translate(EXPONENTS))
