"""The scan of a data set, from the user's arguments to the result and its files."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.progress import Progress

from app.errors import InputError, require_choice, require_integer, require_positive
from app.files.hints import Hints
from app.files.reading import is_path
from app.files.writing import check_destination
from app.geometry.motion import GROUPS
from app.oracle.colours.joint import JointGraph
from app.oracle.hierarchy import requested_tests
from app.oracle.scan.cleaning import write_cleaned
from app.oracle.scan.dataset import Inputs
from app.oracle.scan.findings import findings
from app.oracle.scan.intake import given_labels, take_in
from app.oracle.scan.nearness import Nearness
from app.oracle.scan.search import Search
from app.oracle.scan.survey import Request
from app.oracle.verdicts import require_defined

if TYPE_CHECKING:
    from app.oracle.scan.graphs import GraphScan

DEFAULT_WITHIN = 0.02  # Å
MAX_WITHIN = 0.5  # Å; any further, and an atom is as near to its neighbour's place as to its own


def scan(
    structures: Iterable[Any] | Any,
    *,
    cutoff: float | Sequence[float] | None = None,
    layers: int | None = None,
    label: str | Sequence[float] | None = None,
    against: Iterable[Any] | Any = None,
    group: str = "O3",
    tolerance: float | None = None,
    progress: Progress | None = None,
    within: float = DEFAULT_WITHIN,
    write: str | os.PathLike | None = None,
    plot: str | os.PathLike | None = None,
    jobs: int | None = None,
    format: str | None = None,
    elements: Sequence[str] | str | None = None,
    skip_unreadable: bool = False,
    tests: Sequence[str] | str | None = None,
    thin: bool = False,
    units: str | float | None = None,
) -> Any:
    """Find the frames that repeat, and those that each test confuses within `layers` iterations.

    `structures` and `against` are a file, a folder, a glob, or a list of whatever `compare` takes.
    `label` names a property of every frame (default: its energy) or lists the values. `progress` is
    a Rich progress display to report to. The other arguments are the flags of `gwl scan`. The
    result is a `Scan`, or a `GraphScan` for graphs without positions, which take no `cutoff`.

    >>> water = ([8, 1, 1], [[0, 0, 0], [1, 0, 0], [0, 1, 0]])
    >>> straight = ([8, 1, 1], [[0, 0, 0], [1, 0, 0], [-1, 0, 0]])
    >>> distances = scan([water, straight], cutoff=1.2, label=[0.0, 1.0]).tests["igwl_2"]
    >>> distances["classes"], distances["rmse_floor"]
    ([[0, 1]], 0.5)
    """
    listed = [] if cutoff is None else np.atleast_1d(cutoff).tolist()
    further = requested_tests(tests)
    _check_settings(listed, layers, group, tolerance, within, jobs)
    if thin and (write is None or not within):
        raise InputError("--thin would have no effect: it needs --write, and --within above 0.")
    cutoffs, jobs = list(dict.fromkeys(listed)), jobs or _cores()
    inputs = Inputs(Hints.of(format, elements, units))
    inputs.add(structures)
    inputs.training_items = len(inputs.items)
    inputs.add([] if against is None else against)
    first = inputs.first_frame()
    if first is not None and not first.graph.has_positions:
        unused: dict[str, object] = {
            "cutoff": cutoff,
            "tolerance": tolerance,
            "write": write,
            "plot": plot,
        }
        unused |= {"elements": elements, "units": units}
        unused |= {"within": None if within == DEFAULT_WITHIN else within}
        return _of_graphs(inputs, further, layers, label, skip_unreadable, unused)
    if first is not None and not cutoffs:
        raise InputError("Give at least one cutoff, as in --cutoff 5.")
    if first is not None:
        require_defined(further, JointGraph([first.graph], group, 0.0))
    files = [item for item in inputs.items if is_path(item)]
    if write is not None:
        check_destination(Path(write).expanduser(), files)
    if plot is not None:
        from app.report.figures import require_figure_file

        require_figure_file(Path(plot).expanduser(), files)

    def stage(name: str) -> Callable[[int], None]:
        if progress is None:
            return lambda steps: None
        return partial(progress.advance, progress.add_task(name, total=None))

    request = partial(Request, cutoffs, within, tolerance)
    intake = take_in(inputs, label, request, skip_unreadable, jobs, stage)
    for frame in np.flatnonzero(intake.data.frames.dims)[:1]:
        require_defined(further, JointGraph([intake.data.frames.graph(frame)], group, 0.0))
    if against is not None and intake.data.size == len(intake.data.frames):
        raise InputError("There are no structures to scan against.")
    data = intake.data.with_magnetic_types()
    near = Nearness(data, Search(data, group, jobs, stage("Aligning close pairs")), within)
    result = findings(intake, near, cutoffs, layers, group, further, stage("Colouring, by cutoff"))
    result = replace(result, cutoffs=listed)
    if plot is not None:
        from app.report.figures import save
        from app.report.scan_figure import scan_figure

        save(scan_figure(result), Path(plot).expanduser())
    if write is not None:
        result = replace(
            result, written=write_cleaned(Path(write).expanduser(), intake, near, thin)
        )
    return result


def _of_graphs(
    inputs: Inputs,
    tests: list[str],
    layers: int | None,
    label: str | Sequence[float] | None,
    skip_unreadable: bool,
    unused: Mapping[str, object],
) -> "GraphScan":
    from app.oracle.scan.graphs import read_graphs, scan_graphs

    for name in [name for name, value in unused.items() if value is not None]:
        raise InputError(f"--{name} is for structures, and these graphs have no positions.")
    if isinstance(label, str):
        raise InputError("Graphs without positions take their labels as a list, in Python.")
    graphs, sources = read_graphs(inputs, skip_unreadable)
    if not (size := int(np.count_nonzero(sources < inputs.training_items))):
        raise InputError("There are no structures to scan.")
    labels = None if label is None else given_labels(label, size)
    return scan_graphs(inputs, graphs, sources, tests, layers, labels)


def _cores() -> int:
    from joblib import cpu_count

    return cpu_count()


def _check_settings(
    cutoffs: list[float],
    layers: int | None,
    group: str,
    tolerance: float | None,
    within: float,
    jobs: int | None,
) -> None:
    for cutoff in cutoffs:
        require_positive("The cutoff", cutoff)
    require_choice("group", group, GROUPS)
    for name, count in (("layers", layers), ("jobs", jobs)):
        if count is not None:
            require_integer(f"The number of {name}", count, 1)
    if tolerance is not None:
        require_positive("The tolerance", tolerance)
    if not isinstance(within, int | float) or not 0 <= within <= MAX_WITHIN:
        raise InputError(f"--within must be from 0 to {MAX_WITHIN} Å, not {within!r}.")
