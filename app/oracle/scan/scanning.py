"""What a class of models cannot tell apart in a data set, and what that costs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict

import numpy as np
from rich.progress import Progress

from app.errors import InputError, require_choice, require_integer, require_positive
from app.geometry.graph import Array
from app.geometry.motion import GROUPS
from app.geometry.neighbours import Cutoff
from app.oracle.colours.hashing import count_distinct, first_members, numbered, shared_classes
from app.oracle.colours.joint import PERIODIC_DEPTH
from app.oracle.colours.steps import Steps, at, first_all_apart
from app.oracle.scan.collisions import Collisions
from app.oracle.scan.dataset import DataSet, Source
from app.oracle.scan.duplicates import first_copies


class Confusion(TypedDict):
    """What one test cannot tell apart. The lists have one entry for each class."""

    classes: list[list[int]]
    distinct_structures: list[int]
    label_spreads: list[float] | None
    rmse_floor: float | None
    smallest_depth: int | None
    smallest_cutoff: float | None


class Repeat(TypedDict):
    test_frame: int
    training_frame: int


@dataclass(frozen=True)
class Scan:
    """The result of `scan`. Frames are counted from 0, through all sources in order."""

    frames: int
    sources: list[Source]
    cutoff: float
    cutoffs: list[float]
    layers: int | None
    group: str
    tolerance: float
    periodic_depth: int | None
    label: str | None
    duplicates: list[list[int]]
    duplicates_rmse_floor: float | None
    tests: dict[str, Confusion]
    repeats: list[Repeat] | None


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

    >>> water = ([8, 1, 1], [[0, 0, 0], [1, 0, 0], [0, 1, 0]])
    >>> straight = ([8, 1, 1], [[0, 0, 0], [1, 0, 0], [-1, 0, 0]])
    >>> distances = scan([water, straight], cutoff=1.2, label=[0.0, 1.0]).tests["igwl_2"]
    >>> distances["classes"], distances["rmse_floor"]
    ([[0, 1]], 0.5)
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
    periodic_depth = layers or PERIODIC_DEPTH
    found = {}
    for radius in cutoffs:
        search = Collisions(Cutoff(radius, tolerance), group, periodic_depth, advance)
        found[radius] = search.find([graphs[i] for i in distinct])
    tests = {
        test: _confusion({r: found[r][test] for r in cutoffs}, layers, structure_of, data.labels)
        for test in found[cutoffs[0]]
    }
    return Scan(
        frames=size,
        sources=data.sources,
        cutoff=cutoffs[0],
        cutoffs=cutoffs,
        layers=layers,
        group=group,
        tolerance=tolerance,
        periodic_depth=periodic_depth if any(g.periodic for g in data.graphs) else None,
        label=data.label,
        duplicates=[members.tolist() for members in shared_classes(structure_of)],
        duplicates_rmse_floor=_rmse_floor(structure_of, data.labels),
        tests=tests,
        repeats=None if against is None else _repeats(copy_of, size),
    )


def _repeats(copy_of: Array, training_frames: int) -> list[Repeat]:
    return [
        {"test_frame": frame, "training_frame": original}
        for frame, original in enumerate(copy_of[training_frames:].tolist())
        if original < training_frames
    ]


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


def _confusion(
    by_cutoff: dict[float, Steps], layers: int | None, structure_of: Array, labels: Array | None
) -> Confusion:
    steps = next(iter(by_cutoff.values()))
    colours = at(steps, layers)[structure_of]
    classes = shared_classes(colours)
    clear = [cutoff for cutoff, course in by_cutoff.items() if _all_apart(at(course, layers))]
    return {
        "classes": [members.tolist() for members in classes],
        "distinct_structures": [count_distinct(structure_of[members]) for members in classes],
        "label_spreads": None if labels is None else [float(np.ptp(labels[m])) for m in classes],
        "rmse_floor": _rmse_floor(colours, labels),
        "smallest_depth": first_all_apart(steps),
        "smallest_cutoff": min(clear, default=None),
    }


def _rmse_floor(colours: Array, labels: Array | None) -> float | None:
    """√(mean of (y − ȳ_class)²): a model gives one answer for a class, at best its mean."""
    if labels is None:
        return None
    classes = numbered(colours)
    offsets = labels - labels[first_members(classes)]  # exact for ties
    means = np.bincount(classes, offsets) / np.bincount(classes)
    return float(np.sqrt(np.mean((offsets - means[classes]) ** 2)))


def _all_apart(colours: Array) -> bool:
    return count_distinct(colours) == len(colours)
