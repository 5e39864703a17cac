"""The second line of an XYZ frame: the pairs of extended XYZ, or what other programs put there.

The grammar is that of libAtoms/extxyz. It also takes an empty value, single quotes, and bare
values with any characters, and it passes over free text between the pairs.
"""

import json
import re

import numpy as np

from app.errors import InputError
from app.files.formats.typed import EXPONENTS, NUMBER, as_typed, is_id
from app.files.values import JSON_MARK

# The parts of a pair `key=value`.
END = r"(?=[\s,;]|$)"
QUOTED = r'"(?:[^"\\]|\\.)*"'
ROW = rf'\[(?:[^\[\]"]|{QUOTED})*\]'
MATRIX = rf'\[(?:[^\[\]"]|{QUOTED}|{ROW})*\]'  # or a single row
ENCLOSED = "|".join([QUOTED, r"'[^']*'", r"\{[^{}]*\}", MATRIX])
KEY = rf'{QUOTED}|(?<![^\s,;])[^\s=",;]+'
VALUE = "|".join(
    [
        # A quote that closes right after an = was never closed: it has run into the next value.
        rf"""\s*(?:{ENCLOSED})(?<!=["']){END}""",
        r"\S+",  # a bare value
        rf"\s+(?!(?:{KEY})\s*=)\S+",  # one after a space, unless that is the next key
        "",  # none at all
    ]
)
PAIR = re.compile(rf"({KEY})\s*=({VALUE})")
ESCAPED = re.compile(r'\\(["\\])')
# These keys are read in any letter case, and must not be given twice.
DECISIVE = {"lattice", "properties", "pbc", "energy"}

FLOAT = r"[+-]?(?:\d+\.\d*|\.\d+)(?:[eEdD][+-]?\d+)?"
ENERGY = re.compile(
    rf"""^({FLOAT})(?:\s+{FLOAT})?\s*(?:!.*)?$  # CREST, maybe with a population or a name
    | (?<![\w.])(?:energy\s*:?\s*|E\s*:\s*|E\s+)({FLOAT}){END}  # xtb, Open Babel, ORCA""",
    re.VERBOSE | re.IGNORECASE,
)
LATTICE_IN_OTHER_WORDS = re.compile(
    rf"lattice\W*(?:{NUMBER.pattern}[\s,\[\]]+){{8}}", re.IGNORECASE
)
QM9 = re.compile(r"gdb\s+\d+\s", re.IGNORECASE)
QM9_KEYS = "index A B C mu alpha homo lumo gap r2 zpve U0 U H G Cv"  # of the numbers after "gdb"


def parse_comment(line: str) -> dict[str, object]:
    """The values in a comment line, by key.

    `Lattice`, `Properties` and `pbc` stay text, under keys in lower case.

    >>> parse_comment("name= note=didn't_converge stress=[1, 2] energy = -1.5D1")
    {'name': '', 'note': "didn't_converge", 'stress': array([1., 2.]), 'energy': -15.0}
    >>> parse_comment(" energy: -5.07 gnorm: 0.04 xtb: 6.6.1")
    {'energy': -5.07}
    """
    line = line.strip()
    if QM9.match(line):
        keys = QM9_KEYS.split()
        words = line.split()[1:]
        if len(words) == len(keys):
            values = {key: _value(word) for key, word in zip(keys, words, strict=True)}
            return values | {"energy": values["U0"]}

    values = _pairs(line)
    if "lattice" not in values and "attice" in line.lower() and LATTICE_IN_OTHER_WORDS.search(line):
        raise InputError('the comment line has a lattice, but not as Lattice="…"')
    if "energy" not in values:
        free_text = PAIR.sub(" ", line).strip()
        energy = ENERGY.search(free_text)
        if energy:
            values["energy"] = _value(energy[1] or energy[2])
    return values


def words_of(text: str) -> list[str]:
    """The items of an array in any of its notations.

    >>> words_of('"1 2"'), words_of("[[1, 2]]")
    (['1', '2'], ['1', '2'])
    """
    return re.findall(r"""[^\s,;"'\[\]{}]+""", text)


def _pairs(line: str) -> dict[str, object]:
    values: dict[str, object] = {}
    for key, text in PAIR.findall(line):
        key = _unquoted(key)
        text = text.strip()
        lower_case = key.lower()
        if lower_case not in DECISIVE:
            values[key] = _value(text, key)
            continue
        value = _value(text) if lower_case == "energy" else text
        if lower_case not in values:
            values[lower_case] = value
        elif str(values[lower_case]) != str(value):
            raise InputError(f"the comment line gives {key} twice, with different values")
    return values


def _value(text: str, key: str = "") -> object:
    """A number, an array of numbers, or else the text without its quotes."""
    is_bare = not text.startswith(("'", '"', "[", "{"))
    if is_bare:
        value = as_typed(key, text.rstrip(",;").replace("*^", "e"))
        if isinstance(value, str):
            return text
        return value
    inner = _unquoted(text)
    if inner.startswith(JSON_MARK):
        return _from_json(inner)
    words = words_of(text.replace("*^", "e"))
    if is_id(key) or not words or not all(map(NUMBER.fullmatch, words)):
        return inner
    if len(words) == 1:
        return as_typed(key, words[0])
    return np.array([float(word.translate(EXPONENTS)) for word in words])


def _unquoted(text: str) -> str:
    if len(text) < 2 or text[0] != text[-1]:
        return text
    if text[0] == '"':
        return ESCAPED.sub(r"\1", text[1:-1])
    if text[0] == "'":
        return text[1:-1]
    return text


def _from_json(text: str) -> object:
    """ASE writes a matrix as JSON. Whatever else it writes so stays text."""
    try:
        array = np.array(json.loads(text.removeprefix(JSON_MARK)))
    except (ValueError, RecursionError):
        return text
    if array.dtype.kind not in "iuf":
        return text
    return array
