"""Parquet tables in ColabFit's layout: a row a frame, in eV and Å.

ColabFit converts the unit of a stress, and keeps the sign that its source had.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow
from pyarrow import parquet

from app.errors import InputError, NoPositions, one_line
from app.files.conversion import in_the_users_unit
from app.files.formats.json_values import TEXT_PER_BINARY, as_array, with_labels
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_fields
from app.files.precision import tolerance_of_array
from app.files.source import BLOCK, MAX_UNPACKED_FILE, SourceFile
from app.geometry.graph import Array
from app.stored import Json, replacing

BATCH = 256  # rows that are in memory at once
# The name that `from_fields` has for each of these columns.
GEOMETRY = {"atomic_numbers": "z", "positions": "pos", "cell": "cell", "pbc": "pbc"}
# These only repeat what the atoms say.
DERIVED = ("elements", "elements_ratios", "nsites", "nelements", "dimension_types")
STRESS = "cauchy_stress"
TIMES_VOLUME = "cauchy_stress_volume_normalized"
OUR_NAMES = {"atomic_forces_unit": "forces_unit", "cauchy_stress_unit": "stress_unit"}
DIVIDED = (
    "Its stress is stored times the volume, and is divided by it. A set that came to ColabFit "
    "with virials has the opposite sign, which --flip stress (data.flip) repairs."
)


class ParquetRow(NamedTuple):
    """Where a frame lies: pyarrow's batch of rows, and its row in that."""

    batch: Any
    row: int


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield a frame for each row."""
    for batch in _batches(source):
        with _explained():
            rows = batch.to_pylist()
        for row in rows:
            weight = TEXT_PER_BINARY * batch.nbytes // len(rows)
            yield Unparsed(_frame, (row, source.hints), weight)


def records(source: SourceFile) -> Iterator[ParquetRow]:
    """Yield the place of each frame."""
    for batch in _batches(source):
        for row in range(batch.num_rows):
            yield ParquetRow(batch, row)


def write(path: Path, kept: Iterable[ParquetRow]) -> None:
    """Write these rows with all their columns, as they are."""
    if SourceFile(path).is_compressed:
        raise InputError(f"Cannot write {path}: Parquet is compressed already.")
    batches = _kept_batches(kept)
    first = next(batches, pyarrow.record_batch([]))
    with replacing(path) as file, parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            if not batch.schema.equals(first.schema):
                raise InputError(f"Cannot write {path}: the files have different columns.")
            writer.write_batch(batch)


def _kept_batches(kept: Iterable[ParquetRow]) -> Iterator[Any]:
    for _, group in groupby(kept, lambda place: id(place.batch)):
        places = list(group)
        yield places[0].batch.take([place.row for place in places])


def _batches(source: SourceFile) -> Iterator[Any]:
    with source.on_disk(MAX_UNPACKED_FILE) as path, path.open("rb") as file, _explained():
        table = parquet.ParquetFile(file, buffer_size=BLOCK, pre_buffer=False)
        names = table.schema_arrow.names
        if "positions" not in names or "atomic_numbers" not in names:
            raise NoPositions(
                "it needs the columns positions and atomic_numbers, as ColabFit has them, and has "
                f"{', '.join(names):.200}"
            )
        yield from table.iter_batches(BATCH, use_threads=False)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, UnicodeError, OverflowError) as error:
        raise InputError(f"it is not a whole Parquet file ({one_line(error):.200})") from error


def _frame(row: Json, hints: Hints) -> Frame:
    values = {}
    for key, value in row.items():
        value = _unquoted(key, value)
        if value is not None:
            values[OUR_NAMES.get(key, key)] = value
    frame = from_fields(_geometry(values))
    is_times_volume = values.pop(TIMES_VOLUME, False)
    labels = {key: value for key, value in values.items() if key not in (*GEOMETRY, *DERIVED)}
    frame = with_labels(frame, labels)
    frame = replace(frame, tolerance=tolerance_of_array(frame.graph.pos))
    if is_times_volume:
        frame = _with_stress_over_volume(frame)
    return in_the_users_unit(frame, hints.units)


def _with_stress_over_volume(frame: Frame) -> Frame:
    stress = frame.properties.get(STRESS)
    if not isinstance(stress, np.ndarray) or len(frame.graph.lattice) < 3:
        return frame
    volume = abs(np.linalg.det(frame.graph.lattice))
    return replace(frame, properties={**frame.properties, STRESS: stress / volume}, notes=[DIVIDED])


def _unquoted(key: str, value: Any) -> Any:
    """ColabFit's earlier exports hold each array as its text."""
    if not isinstance(value, str) or key not in (*GEOMETRY, "atomic_forces", STRESS):
        return value
    try:
        return json.loads(value.replace("True", "true").replace("False", "false"))
    except json.JSONDecodeError as error:
        raise InputError(f"its {key} is no array ({error})") from error


def _geometry(values: Json) -> dict[str, Array]:
    """The fields that `from_fields` takes. A molecule may have no cell, an empty one, or zeros."""
    fields = {}
    for column, name in GEOMETRY.items():
        is_required = name in ("z", "pos")
        if column not in values and not is_required:
            continue
        array = as_array(values.get(column))
        if array is None:
            raise InputError(f"its {column} is missing, or is no array of numbers")
        if array.size or is_required:
            fields[name] = array
    if "cell" in fields and "pbc" not in fields and not fields["cell"].any():
        del fields["cell"]
    if "cell" not in fields and np.any(fields.get("pbc", False)):
        raise InputError("pbc is set, but there is no cell")
    return fields
