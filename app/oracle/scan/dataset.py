"""The frames of a data set and one label for each, without the rest of their properties."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypedDict

import numpy as np

from app.errors import InputError, located
from app.files.reading import is_path, read_frames
from app.geometry.graph import Array, Graph

DEFAULT_LABEL = "energy"
MAX_ATOMS = 30_000_000


class Source(TypedDict):
    path: str
    first_frame: int


@dataclass
class DataSet:
    graphs: list[Graph] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    tolerance: float = 0.0
    label: str | None = None
    labels: Array | None = None

    @classmethod
    def read(
        cls,
        sources: Iterable[Any] | Any,
        label: str | Sequence[float] | None,
        advance: Callable[[int], None],
    ) -> Self:
        data, values, atoms = cls(), [], 0
        name = label if isinstance(label, str) else DEFAULT_LABEL
        for index, source in enumerate([sources] if is_path(sources) else sources):
            if is_path(source):
                data.sources.append({"path": str(source), "first_frame": len(data.graphs)})
            for number, frame in enumerate(read_frames(source)):
                values.append(_number(frame.properties, name))
                if isinstance(label, str) and np.isnan(values[-1]):
                    with located(
                        f"{source}, frame {number}" if is_path(source) else f"Frame {index}"
                    ):
                        raise _no_label(frame.properties, name)
                if (atoms := atoms + len(frame.graph)) > MAX_ATOMS:
                    raise InputError(f"The limit is {MAX_ATOMS:,} atoms in all. Scan fewer files.")
                data.graphs.append(frame.graph)
                data.tolerance = max(data.tolerance, frame.tolerance)
                advance(1)
        if not data.graphs:
            raise InputError("There are no structures to scan.")
        if label is not None and not isinstance(label, str):
            data.label, data.labels = "label", np.asarray(label, dtype=float)
            if data.labels.shape != (len(values),) or not np.isfinite(data.labels).all():
                raise InputError(f"The labels must be {len(values)} finite numbers, one a frame.")
        elif not np.isnan(values).any():
            data.label, data.labels = name, np.array(values)
        return data


def _number(properties: Mapping[str, Any], name: str) -> float:
    """The property in any letter case, or NaN unless it is one finite number."""
    value = properties.get(name)
    if value is None:
        value = next((v for key, v in properties.items() if key.lower() == name.lower()), None)
    array = np.asarray(value)
    if array.size == 1 and array.dtype.kind in "iuf" and np.isfinite(array).all():
        return float(array.item())
    return np.nan


def _no_label(properties: Mapping[str, Any], name: str) -> InputError:
    usable = [key for key in properties if not np.isnan(_number(properties, key))]
    return InputError(
        f"the label {name!r} is missing or not one finite number; "
        f"the frame has {', '.join(usable) or 'no labels'}"
    )
