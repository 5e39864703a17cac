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
from app.files.formats.json_values import as_array, with_labels
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.in_memory import from_fields
from app.files.precision import decimals_in, tolerance_for
from app.files.source import MAX_UNPACKED_FILE, Source
from app.geometry.graph import Array
from app.stored import Json, replacing

BATCH = 256  # rows that are in memory at once
GEOMETRY = ("atomic_numbers", "positions", "cell", "pbc")
# These only repeat what the atoms say.
DERIVED = ("elements", "elements_ratios", "nsites", "nelements", "dimension_types")
STRESS = "cauchy_stress"
TIMES_VOLUME = "cauchy_stress_volume_normalized"
OUR_NAMES = {"atomic_forces_unit": "forces_unit", "cauchy_stress_unit": "stress_unit"}
DIVIDED = (
    "Its stress is stored times the volume, and is divided by it. A set that came to ColabFit "
    "with virials has the opposite sign, which --flip stress (data.flip) repairs."
)


class Record(NamedTuple):
    batch: Any
    row: int


def read(source: Source) -> Iterator[Unparsed]:
    for batch in _batches(source):
        with _explained():
            rows = batch.to_pylist()
        for row in rows:
            yield Unparsed(_frame, (row, source.hints), 3 * batch.nbytes // len(rows))


def records(source: Source) -> Iterator[Record]:
    for batch in _batches(source):
        yield from (Record(batch, row) for row in range(batch.num_rows))


def write(path: Path, kept: Iterable[Record]) -> None:
    """With all columns, as they are."""
    if Source(path).is_compressed:
        raise InputError(f"Cannot write {path}: Parquet is compressed already.")
    batches = _kept_batches(kept)
    first = next(batches, pyarrow.record_batch([]))
    with replacing(path) as file, parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            if not batch.schema.equals(first.schema):
                raise InputError(f"Cannot write {path}: the files have different columns.")
            writer.write_batch(batch)


def _kept_batches(kept: Iterable[Record]) -> Iterator[Any]:
    for _, of_one_batch in groupby(kept, lambda record: id(record.batch)):
        listed = list(of_one_batch)
        yield listed[0].batch.take([record.row for record in listed])


def _batches(source: Source) -> Iterator[Any]:
    with source.on_disk(MAX_UNPACKED_FILE) as path, path.open("rb") as file, _explained():
        table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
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
    values = {OUR_NAMES.get(key, key): _unquoted(key, value) for key, value in row.items()}
    values = {key: value for key, value in values.items() if value is not None}
    fields = _geometry(values)
    is_times_volume = values.pop(TIMES_VOLUME, False)
    labels = {key: value for key, value in values.items() if key not in (*GEOMETRY, *DERIVED)}
    frame = with_labels(from_fields(fields), labels)
    decimals = decimals_in(frame.graph.pos)
    frame = replace(frame, tolerance=tolerance_for(decimals if decimals >= 3 else 8))
    stress = frame.properties.get(STRESS)
    if is_times_volume and isinstance(stress, np.ndarray) and len(frame.graph.lattice) == 3:
        stress = stress / abs(np.linalg.det(frame.graph.lattice))
        frame = replace(frame, properties={**frame.properties, STRESS: stress}, notes=[DIVIDED])
    return in_the_users_unit(frame, hints.units)


def _unquoted(key: str, value: Any) -> Any:
    """ColabFit's earlier exports hold each array as its text."""
    if not isinstance(value, str) or key not in (*GEOMETRY, "atomic_forces", STRESS):
        return value
    try:
        return json.loads(value.replace("True", "true").replace("False", "false"))
    except json.JSONDecodeError as error:
        raise InputError(f"its {key} is no array ({error})") from error


def _geometry(values: Json) -> dict[str, Array]:
    fields = {}
    for column, name in zip(GEOMETRY, ("z", "pos", "cell", "pbc"), strict=True):
        array = as_array(values.get(column))
        if array is None and (column in values or name in ("z", "pos")):
            raise InputError(f"its {column} is missing, or is no array of numbers")
        if array is not None and (array.size or name in ("z", "pos")):
            fields[name] = array
    if "cell" in fields and "pbc" not in fields and not fields["cell"].any():
        del fields["cell"]
    if "cell" not in fields and np.any(fields.get("pbc", False)):
        raise InputError("pbc is set, but there is no cell")
    return fields
