"""What a class of models cannot tell apart in a data set, and what that costs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from rich.progress import Progress

from app.errors import InputError, require_choice, require_integer, require_positive
from app.geometry.graph import Array
from app.geometry.motion import GROUPS
from app.oracle.collisions import Collisions, Steps, at
from app.oracle.dataset import DataSet
from app.oracle.duplicates import first_copies
from app.oracle.gwl import PERIODIC_DEPTH
from app.oracle.hashing import count_distinct, numbered, shared_classes


@dataclass(frozen=True)
class Scan:
    """The result of `scan`. Frames are counted from 0, through all sources in order."""

    frames: int
    sources: list[dict[str, Any]]
    cutoff: float
    cutoffs: list[float]
    layers: int | None
    group: str
    tolerance: float
    periodic_depth: int | None
    label: str | None
    duplicates: list[list[int]]
    duplicates_rmse_floor: float | None
    tests: dict[str, dict[str, Any]]
    repeats: list[dict[str, Any]] | None


def scan(
    structures: Iterable[Any] | Any,
    *,
    cutoff: float | Sequence[float],
    layers: int | None = None,
    label: str | Sequence[float] | None = None,
    against: Iterable[Any] | Any = None,
    group: str = "O3",
    tolerance: float | None = None,
    progress: Progress | None = None,
) -> Scan:
    """Find the frames that each test confuses within `layers` iterations (default: any number).

    `structures` and `against` are a path, or a list of whatever `compare` takes. `label` names a
    property of every frame (default: `energy`, if all have it) or lists the values. Of several
    cutoffs the first is reported, and all are tried for one that removes the collisions.
    `progress` is a Rich progress display to report to.
    """
    cutoffs = np.atleast_1d(cutoff).tolist()
    _check_settings(cutoffs, layers, group, tolerance)

    def stage(name: str, total: int | None = None) -> Callable[[int], None]:
        if progress is None:
            return lambda steps: None
        return partial(progress.advance, progress.add_task(name, total=total))

    data = DataSet.read(structures, label, stage("Reading"))
    held_out = DataSet() if against is None else DataSet.read(against, None, stage("Reading"))
    graphs, size = data.graphs + held_out.graphs, len(data.graphs)
    tolerance = tolerance or max(data.tolerance, held_out.tolerance)
    copy_of = first_copies(graphs, cutoffs[0], group, tolerance, stage("Duplicates", len(graphs)))
    distinct, structure_of = np.unique(copy_of[:size], return_inverse=True)
    advance = stage("Colouring", len(distinct) * len(cutoffs))
    search = Collisions(cutoffs[0], group, tolerance, layers or PERIODIC_DEPTH, advance)
    found = {r: replace(search, cutoff=r).find([graphs[i] for i in distinct]) for r in cutoffs}

    tests = {}
    for test, steps in found[cutoffs[0]].items():
        clear = [r for r in cutoffs if _all_apart(at(found[r][test], layers))]
        tests[test] = {
            **_classes(at(steps, layers)[structure_of], structure_of, data.labels),
            "smallest_depth": _smallest_depth(steps),
            "smallest_cutoff": min(clear, default=None),
        }
    return Scan(
        frames=size,
        sources=data.sources,
        cutoff=cutoffs[0],
        cutoffs=cutoffs,
        layers=layers,
        group=group,
        tolerance=tolerance,
        periodic_depth=search.periodic_depth if any(g.periodic for g in data.graphs) else None,
        label=data.label,
        duplicates=[members.tolist() for members in shared_classes(structure_of)],
        duplicates_rmse_floor=_rmse_floor(structure_of, data.labels),
        tests=tests,
        repeats=None
        if against is None
        else [
            {"test_frame": frame, "training_frame": original}
            for frame, original in enumerate(copy_of[size:].tolist())
            if original < size
        ],
    )


def _check_settings(
    cutoffs: list[float], layers: int | None, group: str, tolerance: float | None
) -> None:
    if not cutoffs:
        raise InputError("Give at least one cutoff.")
    for cutoff in cutoffs:
        require_positive("The cutoff", cutoff)
    require_choice("group", group, GROUPS)
    if layers is not None:
        require_integer("The number of layers", layers, 1)
    if tolerance is not None:
        require_positive("The tolerance", tolerance)


def _classes(colours: Array, structure_of: Array, labels: Array | None) -> dict[str, Any]:
    classes = shared_classes(colours)
    return {
        "classes": [members.tolist() for members in classes],
        "distinct_structures": [count_distinct(structure_of[members]) for members in classes],
        "label_spreads": None if labels is None else [float(np.ptp(labels[m])) for m in classes],
        "rmse_floor": _rmse_floor(colours, labels),
    }


def _rmse_floor(colours: Array, labels: Array | None) -> float | None:
    """A model gives one answer for a class, and the best answer is the class's mean."""
    if labels is None:
        return None
    classes = numbered(colours)
    offsets = labels - labels[np.unique(classes, return_index=True)[1]][classes]  # exact for ties
    means = np.bincount(classes, offsets) / np.bincount(classes)
    return float(np.sqrt(np.mean((offsets - means[classes]) ** 2)))


def _all_apart(colours: Array) -> bool:
    return count_distinct(colours) == len(colours)


def _smallest_depth(steps: Steps) -> int | None:
    return next((depth for depth, colours in enumerate(steps) if _all_apart(colours)), None)
