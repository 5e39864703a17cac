"""The second line of an XYZ frame: the pairs of extended XYZ, or what other programs put there.

The grammar is that of libAtoms/extxyz. It also takes an empty value, single quotes, and bare
values with any characters, and it passes over free text between the pairs.
"""

import json
import re

import numpy as np

from app.errors import InputError
from app.files.formats.typed import EXPONENTS, NUMBER, as_typed, is_id

END = r"(?=[\s,;]|$)"
QUOTED = r'"(?:[^"\\]|\\.)*"'
ROW = rf'\[(?:[^\[\]"]|{QUOTED})*\]'
ENCLOSED = rf"""{QUOTED}|'[^']*'|\{{[^{{}}]*\}}|\[(?:[^\[\]"]|{QUOTED}|{ROW})*\]"""
KEY = rf'{QUOTED}|(?<![^\s,;])[^\s=",;]+'
# A quote that closes right after an = was never closed: it has run into the next value.
VALUE = rf"""\s*(?:{ENCLOSED})(?<!=["']){END}|\S+|\s+(?!(?:{KEY})\s*=)\S+|"""
PAIR = re.compile(rf"({KEY})\s*=({VALUE})")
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
QM9_KEYS = "index A B C mu alpha homo lumo gap r2 zpve U0 U H G Cv"
ESCAPED = re.compile(r'\\(["\\])')
JSON_MARK = "_JSON "
DECISIVE = {"lattice", "properties", "pbc", "energy"}


def parse_comment(line: str) -> dict[str, object]:
    """`Lattice`, `Properties` and `pbc` stay text, under keys in lower case.

    >>> parse_comment("name= note=didn't_converge stress=[1, 2] energy = -1.5D1")
    {'name': '', 'note': "didn't_converge", 'stress': array([1., 2.]), 'energy': -15.0}
    >>> parse_comment(" energy: -5.07 gnorm: 0.04 xtb: 6.6.1")
    {'energy': -5.07}
    """
    line = line.strip()
    if QM9.match(line) and len(words := line.split()[1:]) == len(QM9_KEYS.split()):
        values = dict(zip(QM9_KEYS.split(), map(_value, words), strict=True))
        return values | {"energy": values["U0"]}
    found: dict[str, object] = {}
    for key, text in PAIR.findall(line):
        key = _unquoted(key)
        text = text.strip()
        if (lower := key.lower()) in DECISIVE:
            value = _value(text) if lower == "energy" else text
            if str(found.setdefault(lower, value)) != str(value):
                raise InputError(f"the comment line gives {key} twice, with different values")
        else:
            found[key] = _value(text, key)
    if "lattice" not in found and "attice" in line.lower() and LATTICE_IN_OTHER_WORDS.search(line):
        raise InputError('the comment line has a lattice, but not as Lattice="…"')
    if "energy" not in found and (energy := ENERGY.search(PAIR.sub(" ", line).strip())):
        found["energy"] = _value(energy[1] or energy[2])
    return found


def words_of(text: str) -> list[str]:
    """The items of an array in any of its notations."""
    return re.findall(r"""[^\s,;"'\[\]{}]+""", text)


def as_floats(words: list[str]) -> list[str]:
    """Fortran writes 1D-3, and Mathematica 1*^-3."""
    return [word.replace("*^", "e").translate(EXPONENTS) for word in words]


def _value(text: str, key: str = "") -> object:
    if not text.startswith(("'", '"', "[", "{")):
        value = as_typed(key, text.rstrip(",;").replace("*^", "e"))
        return text if isinstance(value, str) else value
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
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "'\"":
        return text
    return ESCAPED.sub(r"\1", text[1:-1]) if text[0] == '"' else text[1:-1]


def _from_json(text: str) -> object:
    """ASE writes a matrix so. Whatever else it writes so stays text."""
    try:
        array = np.array(json.loads(text.removeprefix(JSON_MARK)))
    except (ValueError, RecursionError):
        return text
    return array if array.dtype.kind in "iuf" else text
