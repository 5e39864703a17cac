"""Joining the tables of many batches end to end, without holding two copies of them."""

from dataclasses import fields
from typing import Any, Generic, TypeVar

import numpy as np

from app.geometry.graph import Array

TableType = TypeVar("TableType")


class GrowingTable(Generic[TableType]):
    """Collects dataclasses of one type, all of whose fields are arrays.

    Each field is kept in a bytearray, which grows in place, where `np.concatenate` would copy.
    """

    def __init__(self) -> None:
        self.buffers: dict[str, bytearray] = {}
        self.last_part: TableType | None = None  # shows the class, the dtypes and the shapes

    def append(self, part: TableType) -> None:
        self.last_part = part
        for name, values in _columns(part).items():
            buffer = self.buffers.setdefault(name, bytearray())
            buffer.extend(values.tobytes())

    def finished(self) -> TableType:
        """One table with the rows of all the parts."""
        assert self.last_part is not None
        columns = {}
        for name, example in _columns(self.last_part).items():
            values = np.frombuffer(self.buffers[name], example.dtype)
            columns[name] = values.reshape(-1, *example.shape[1:])
        return type(self.last_part)(**columns)


def _columns(table: Any) -> dict[str, Array]:
    return {column.name: getattr(table, column.name) for column in fields(table)}
