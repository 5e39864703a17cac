"""A first run of a freshly compiled `run.c`, in a process that may crash without harm.

    python trial.py LIBRARY float|double

It imports only the standard library, so that it starts in a few milliseconds.
"""

import ctypes
import sys
from collections.abc import Sequence
from ctypes import addressof, c_int64, c_uint32
from typing import Any

CHANNELS = 19  # whole blocks of channels and a part of one, in either precision
INDEX = (1, 0, 1)  # the place of each item
PLACES = 2
PASSED = "The sums are right."


def load(library: str) -> Any:
    """The function `run` of the shared library at this path."""
    function = ctypes.CDLL(library).run
    function.argtypes = [ctypes.c_void_p, *[c_int64] * 9]
    return function


def gives_right_sums(function: Any, real: Any) -> bool:
    """Whether y = 2·x·w + x comes out exactly, in each of the three ways to store it.

    Args:
        function: What `load` returned.
        real: The ctypes type for which it was compiled.
    """

    class Term(ctypes.Structure):
        _fields_ = (("left", c_uint32), ("right", c_uint32), ("coefficient", real))

    items = len(INDEX)
    index = _array(c_int64, INDEX)
    x = _array(real, range(PLACES * CHANNELS))  # register 1
    w = _array(real, range(1, items + 1))  # register 2
    by_item = _array(real, [0] * items * CHANNELS)  # register 3, as are the next two
    by_place = _array(real, [0] * PLACES * CHANNELS)
    over_channels = _array(real, [0] * items)
    rows = {register: _array(c_uint32, [0, register]) for register in (1, 2, 3)}

    def operand(values: Any, register: int, is_indexed: bool, channels: int) -> list[int]:
        places = len(values) // channels
        start = addressof(index) if is_indexed else 0
        pointers = [addressof(values), start, addressof(rows[register])]
        return [*pointers, 1, places, 0, channels, channels > 1]

    fields = operand(x, 1, True, CHANNELS) + operand(w, 2, False, 1)
    fields += operand(by_item, 3, False, CHANNELS) + operand(by_place, 3, True, CHANNELS)
    fields += operand(over_channels, 3, False, 1)
    terms = _array(Term, [Term(1, 2, 2), Term(1, 0, 1)])
    sums = _array(c_uint32, [3, len(terms)])
    status = function(
        _array(c_int64, fields), 2, 3, addressof(sums), 1, addressof(terms), 4, 0, items, CHANNELS
    )

    results = [*by_item, *by_place, *over_channels]
    for item, place in enumerate(INDEX):  # taking every y away again must leave zeros
        for channel in range(CHANNELS):
            y = x[place * CHANNELS + channel] * (2 * w[item] + 1)
            results[item * CHANNELS + channel] -= y
            results[(items + place) * CHANNELS + channel] -= y
            results[(items + PLACES) * CHANNELS + item] -= y
    return status == 0 and not any(results)


def _array(kind: Any, values: Sequence) -> Any:
    return (kind * len(values))(*values)


if __name__ == "__main__":
    library, real = sys.argv[1:]
    if gives_right_sums(load(library), getattr(ctypes, f"c_{real}")):
        print(PASSED)
