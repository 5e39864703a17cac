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
from app.geometry.graph import Graph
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
from app.scan.reading.inputs import Inputs
from app.scan.reading.loading import given_labels, take_in
from app.scan.report import GraphScanResult, ScanResult
from app.scan.result import Scan

DEFAULT_WITHIN = 0.02  # Å; less than a bond vibrates, so closer frames teach a model nothing new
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
    """Find the frames that repeat, the bad ones, and those that a model cannot tell apart.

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
        energy_unit: In files that state none, such as "hartree". The default is eV.
        forces_unit: Likewise, such as "hartree/bohr". The default is energy over length.
        stress_unit: Likewise, such as "GPa". The default is energy over volume.
        flip: "forces", "stress" or both, where the files have the sign opposite to ASE's.
        group: "O3", or "SO3" if mirror images are to count as different.
        tolerance: In Å, up to which two atoms are in one place. The default suits the files.
        format: Such as "xyz". The default goes by the files' names.
        elements: Of the atom types of a file that has only numbers, in their order.
        units: Of length, in files that state none, such as "bohr".
        tests: Further tests to run, such as "fwl_2".

    Returns:
        A result whose attributes are the keys of `gwl scan --json`.

    Examples:
        >>> water = ([8, 1, 1], [[0, 0, 0], [1, 0, 0], [0, 1, 0]])
        >>> straight = ([8, 1, 1], [[0, 0, 0], [1, 0, 0], [-1, 0, 0]])
        >>> distances = scan([water, straight], cutoff=1.2, label=[0.0, 1.0]).tests["igwl_2"]
        >>> distances["classes"], distances["rmse_floor"]
        ([[0, 1]], 0.5)
    """
    # Whatever can be refused is refused before the long part begins.
    given_cutoffs = []
    if cutoff is not None:
        given_cutoffs = np.atleast_1d(cutoff).tolist()
    further_tests = requested_tests(tests)
    _check_settings(given_cutoffs, layers, group, tolerance, within, jobs)
    _check_cleaning(write, thin, drop_bad, within)
    hints = Hints.of(format, elements, units, energy_unit, forces_unit, stress_unit, flip)
    inputs = _inputs(structures, against, hints)
    page = None
    if html:
        page = page_file(html)

    first_frame = inputs.first_frame()
    if first_frame is not None and not first_frame.graph.has_positions:
        only_for_structures = {
            "--cutoff": cutoff,
            "--tolerance": tolerance,
            "--write": write,
            "--plot": plot,
            "--elements": elements,
            "--units": units,
            "--flip": flip,
            "--energy-unit": energy_unit,
            "--forces-unit": forces_unit,
            "--stress-unit": stress_unit,
        }
        _refuse_for_graphs(only_for_structures, within)
        return _with_page(_scan_graphs(inputs, further_tests, layers, label, skip_unreadable), page)
    if first_frame is not None:
        if not given_cutoffs:
            raise InputError("Give at least one cutoff, as in --cutoff 5.")
        _require_tests_defined(further_tests, first_frame.graph, group)
    _check_destinations(inputs, write, plot)

    # Read the frames.
    cutoffs = list(dict.fromkeys(given_cutoffs))  # each once, in the user's order
    jobs = jobs or _cores()
    request = partial(Request, cutoffs, within, tolerance)
    intake = take_in(inputs, label, request, skip_unreadable, jobs, drop_bad)
    data = intake.data
    crystals = np.flatnonzero(data.frames.dims)
    if len(crystals):
        _require_tests_defined(further_tests, data.frames.graph(crystals[0]), group)
    if against is not None and not data.has_test_frames:
        raise InputError("There are no structures to scan against.")

    # Measure them.
    search = SearchAcrossFiles(data, group, jobs)
    near = Nearness(search.typed, search, within)
    result = measure(intake, near, cutoffs, layers, group, further_tests)
    result = replace(result, cutoffs=given_cutoffs)

    # Write the files that were asked for.
    if plot is not None:
        _save_plot(result, Path(plot).expanduser())
    if write is not None:
        dropped = []
        if drop_bad:
            dropped = [bad["frame"] for bad in result.bad_frames if not bad["is_test"]]
        written = write_cleaned(Path(write).expanduser(), intake, near, thin, dropped)
        result = replace(result, written=written)
    report = ScanResult(**vars(result), findings=findings.of_structures(result, data))
    return _with_page(report, page)


def _inputs(structures: Any, against: Any, hints: Hints) -> Inputs:
    inputs = Inputs(hints)
    inputs.add(structures)
    inputs.training_items = len(inputs.items)
    if against is not None:
        inputs.add(against)
    inputs.hints = for_sources(hints, inputs.items)
    return inputs


def _scan_graphs(
    inputs: Inputs,
    further_tests: list[str],
    layers: int | None,
    label: str | Sequence[float] | None,
    skip_unreadable: bool,
) -> GraphScanResult:
    """The whole scan of graphs without positions."""
    from app.scan.graphs import measure_graphs, read_graphs  # networkx is slow to import

    if isinstance(label, str):
        raise InputError("Graphs without positions take their labels as a list, in Python.")
    graphs, sources = read_graphs(inputs, skip_unreadable)
    training_graphs = int(np.count_nonzero(sources < inputs.training_items))
    if not training_graphs:
        raise InputError("There are no structures to scan.")
    labels = None
    if label is not None:
        labels = given_labels(label, training_graphs)
    result = measure_graphs(inputs, graphs, sources, further_tests, layers, labels)
    return GraphScanResult(**vars(result), findings=findings.of_graphs(result, graphs))


def _with_page(result: Result, page: Path | None) -> Result:
    if page is not None:
        result.write_html(page)
    return result


def _save_plot(result: Scan, path: Path) -> None:
    from app.report.figures import figure_of, save  # matplotlib is slow to import

    save(figure_of(scan_plots(result)), path)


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
    if layers is not None:
        require_integer("The number of layers", layers, 1)
    if jobs is not None:
        require_integer("The number of jobs", jobs, 1)
    if tolerance is not None:
        require_positive("The tolerance", tolerance)
    if not isinstance(within, int | float) or not 0 <= within <= MAX_WITHIN:
        raise InputError(f"--within must be from 0 to {MAX_WITHIN} Å, not {within!r}.")


def _check_cleaning(write: str | Path | None, thin: bool, drop_bad: bool, within: float) -> None:
    if thin and (write is None or not within):
        raise InputError("--thin would have no effect: it needs --write, and --within above 0.")
    if drop_bad and write is None:
        raise InputError("--drop-bad would have no effect: it needs --write.")


def _check_destinations(inputs: Inputs, write: str | Path | None, plot: str | Path | None) -> None:
    """Refuse a file that cannot be written, or that is one of the inputs."""
    input_paths = [item for item in inputs.items if is_path(item)]
    if write is not None:
        training_files = inputs.files(range(inputs.training_items))
        check_destination(Path(write).expanduser(), training_files, input_paths)
    if plot is not None:
        from app.report.figures import require_figure_file  # matplotlib is slow to import

        require_figure_file(Path(plot).expanduser(), input_paths)


def _refuse_for_graphs(settings: dict[str, Any], within: float) -> None:
    """Refuse the settings, given by their flags, that mean nothing without positions."""
    flags = [flag for flag, value in settings.items() if value is not None]
    if within != DEFAULT_WITHIN:
        flags.append("--within")
    refuse_unused(flags, "it is for structures, and these graphs have no positions")


def _require_tests_defined(tests: list[str], graph: Graph, group: str) -> None:
    """Some tests are not defined on crystals, or on atoms that carry vectors."""
    require_defined(tests, JointGraph([graph], group, 0.0))
