"""The scan of a data set, from the user's arguments to the result and its files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from app.errors import InputError, refuse_unused, require_choice, require_integer, require_positive
from app.files.hints import Hints
from app.files.reading import for_sources, is_path
from app.files.writing import check_destination
from app.geometry.motion import GROUPS
from app.oracle.colours.joint import JointGraph
from app.oracle.hierarchy import requested_tests
from app.oracle.verdicts import require_defined
from app.report.result import Result, page_file
from app.scan import findings
from app.scan.cleaning import write_cleaned
from app.scan.duplicates.repeats import Nearness
from app.scan.duplicates.unknown_states import SearchAcrossFiles
from app.scan.figure import scan_plots
from app.scan.measure import measure
from app.scan.reading.batches import Request
from app.scan.reading.dataset import Inputs
from app.scan.reading.loading import given_labels, take_in
from app.scan.report import GraphScanResult, ScanResult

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
    within: float = DEFAULT_WITHIN,
    write: str | Path | None = None,
    plot: str | Path | None = None,
    jobs: int | None = None,
    format: str | None = None,
    elements: Sequence[str] | str | None = None,
    skip_unreadable: bool = False,
    tests: Sequence[str] | str | None = None,
    thin: bool = False,
    units: str | float | None = None,
    html: str | Path | None = None,
    drop_bad: bool = False,
    energy_unit: str | None = None,
    forces_unit: str | None = None,
    stress_unit: str | None = None,
    flip: Sequence[str] | str | None = None,
) -> Any:
    """Find the frames that repeat, and those that each test confuses within `layers` iterations.

    Args:
        structures: A file, a folder, a glob, or a list of whatever `compare` takes.
        cutoff: One or several, in Å. All are compared, and the first is reported in full. Graphs
            without positions take none.
        layers: The depth of the model. The default is any depth.
        label: A property of every frame, or a list of values. The default is the energy.
        against: A test set, given like `structures`, whose frames may leak.
        within: Frames closer than this many Å are near-duplicates. 0 turns that search off.
        write: A file for the set without its leaking frames and exact repeats.
        thin: Whether `write` also leaves out near-duplicates.
        drop_bad: Whether `write` also leaves out the bad frames.
        plot: A file for a figure of the repeats, the distances and the cutoffs.
        html: A file for the report as a page.
        jobs: The number of processes. The default is one for each core.
        skip_unreadable: Whether to go past bad files, and list them.
        energy_unit, forces_unit, stress_unit: Of the labels, in files that state none, such as
            "hartree", "hartree/bohr" and "GPa". By default the last two follow from the first.
        flip: "forces", "stress" or both, where the files have the sign opposite to ASE's.
        group, tolerance, format, elements, units, tests: As for `compare`.

    Returns:
        A result whose attributes are the keys of `gwl scan --json`.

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
    if drop_bad and write is None:
        raise InputError("--drop-bad would have no effect: it needs --write.")
    cutoffs, jobs = list(dict.fromkeys(listed)), jobs or _cores()
    inputs = Inputs(Hints.of(format, elements, units, energy_unit, forces_unit, stress_unit, flip))
    inputs.add(structures)
    inputs.training_items = len(inputs.items)
    inputs.add([] if against is None else against)
    inputs.hints = for_sources(inputs.hints, inputs.items)
    page, first = html and page_file(html), inputs.first_frame()
    if first is not None and not first.graph.has_positions:
        unused: dict[str, Any] = {
            "cutoff": cutoff,
            "tolerance": tolerance,
            "write": write,
            "plot": plot,
        }
        unused |= {"elements": elements, "units": units, "flip": flip}
        unused |= {"energy-unit": energy_unit, "forces-unit": forces_unit}
        unused |= {"stress-unit": stress_unit}
        unused |= {"within": None if within == DEFAULT_WITHIN else within}
        flags = (f"--{name}" for name, value in unused.items() if value is not None)
        refuse_unused(flags, "it is for structures, and these graphs have no positions")
        return _with_page(_of_graphs(inputs, further, layers, label, skip_unreadable), page)
    if first is not None and not cutoffs:
        raise InputError("Give at least one cutoff, as in --cutoff 5.")
    if first is not None:
        require_defined(further, JointGraph([first.graph], group, 0.0))
    files = [item for item in inputs.items if is_path(item)]
    if write is not None:
        check_destination(
            Path(write).expanduser(), inputs.files(range(inputs.training_items)), files
        )
    if plot is not None:
        from app.report.figures import require_figure_file

        require_figure_file(Path(plot).expanduser(), files)

    request = partial(Request, cutoffs, within, tolerance)
    intake = take_in(inputs, label, request, skip_unreadable, jobs, drop_bad)
    for frame in np.flatnonzero(intake.data.frames.dims)[:1]:
        require_defined(further, JointGraph([intake.data.frames.graph(frame)], group, 0.0))
    if against is not None and intake.data.size == len(intake.data.frames):
        raise InputError("There are no structures to scan against.")
    search = SearchAcrossFiles(intake.data, group, jobs)
    near = Nearness(search.typed, search, within)
    result = replace(measure(intake, near, cutoffs, layers, group, further), cutoffs=listed)
    if plot is not None:
        from app.report.figures import figure_of, save

        save(figure_of(scan_plots(result)), Path(plot).expanduser())
    if write is not None:
        bad = [one["frame"] for one in result.bad_frames if drop_bad and not one["is_test"]]
        written = write_cleaned(Path(write).expanduser(), intake, near, thin, bad)
        result = replace(result, written=written)
    found = findings.of_structures(result, intake.data)
    return _with_page(ScanResult(**vars(result), findings=found), page)


def _with_page(result: Result, page: Any) -> Result:
    if page:
        result.write_html(page)
    return result


def _of_graphs(
    inputs: Inputs,
    tests: list[str],
    layers: int | None,
    label: str | Sequence[float] | None,
    skip_unreadable: bool,
) -> GraphScanResult:
    from app.scan.graphs import read_graphs, scan_graphs  # networkx is slow to import

    if isinstance(label, str):
        raise InputError("Graphs without positions take their labels as a list, in Python.")
    graphs, sources = read_graphs(inputs, skip_unreadable)
    if not (size := int(np.count_nonzero(sources < inputs.training_items))):
        raise InputError("There are no structures to scan.")
    labels = None if label is None else given_labels(label, size)
    result = scan_graphs(inputs, graphs, sources, tests, layers, labels)
    return GraphScanResult(**vars(result), findings=findings.of_graphs(result, graphs.__getitem__))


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
