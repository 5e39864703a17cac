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
ITEMS = len(INDEX)
PLACES = 2
ONE, X, W, Y = range(4)  # the registers
PASSED = "The sums are right."


def load(library: str) -> Any:
    """The function `run` of the shared library at this path."""
    function = ctypes.CDLL(library).run
    function.argtypes = [ctypes.c_void_p] + [c_int64] * 9
    return function


def gives_right_sums(function: Any, real: Any) -> bool:
    """Whether y = 2·x·w + x comes out exactly, in each of the three ways to store it.

    Args:
        function: What `load` returned.
        real: The ctypes type for which it was compiled.
    """

    class TermStruct(ctypes.Structure):
        _fields_ = (("left", c_uint32), ("right", c_uint32), ("coefficient", real))

    index = _array(c_int64, INDEX)
    x = _array(real, range(PLACES * CHANNELS))
    w = _array(real, range(1, ITEMS + 1))
    by_item = _array(real, [0] * ITEMS * CHANNELS)
    by_place = _array(real, [0] * PLACES * CHANNELS)
    over_channels = _array(real, [0] * ITEMS)
    rows = {register: _array(c_uint32, [0, register]) for register in (X, W, Y)}

    def operand(values: Any, register: int, channels: int, index_address: int = 0) -> list[int]:
        """The fields of the struct Operand, for a tensor of one row."""
        addresses = [addressof(values), index_address, addressof(rows[register])]
        places = len(values) // channels
        return [*addresses, 1, places, 0, channels, channels > 1]

    fields = operand(x, X, CHANNELS, addressof(index))
    fields += operand(w, W, channels=1)
    fields += operand(by_item, Y, CHANNELS)
    fields += operand(by_place, Y, CHANNELS, addressof(index))
    fields += operand(over_channels, Y, channels=1)
    terms = _array(TermStruct, [TermStruct(X, W, 2), TermStruct(X, ONE, 1)])
    sums = _array(c_uint32, [Y, len(terms)])
    status = function(
        _array(c_int64, fields),
        2,  # inputs
        3,  # outputs
        addressof(sums),
        1,  # sum
        addressof(terms),
        4,  # registers
        0,  # the first item
        ITEMS,
        CHANNELS,
    )

    # Taking every y away again must leave zeros.
    for item, place in enumerate(INDEX):
        for channel in range(CHANNELS):
            y = x[place * CHANNELS + channel] * (2 * w[item] + 1)
            by_item[item * CHANNELS + channel] -= y
            by_place[place * CHANNELS + channel] -= y
            over_channels[item] -= y
    return status == 0 and not any([*by_item, *by_place, *over_channels])


def _array(c_type: Any, values: Sequence) -> Any:
    return (c_type * len(values))(*values)


if __name__ == "__main__":
    library, type_name = sys.argv[1:]
    if gives_right_sums(load(library), getattr(ctypes, f"c_{type_name}")):
        print(PASSED)
