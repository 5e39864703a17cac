"""A scan's findings, in the order of its report. Each part of the scan words its own."""

from collections.abc import Callable
from functools import partial

from app.geometry.graph import Graph
from app.oracle.bound import Bound
from app.report.blocks import Finding, notes
from app.scan.cases import Cases
from app.scan.duplicates.findings import exact_duplicates, exact_leaks, of_duplicates
from app.scan.expressivity.findings import collisions, of_expressivity
from app.scan.labels.findings import of_labels
from app.scan.names import FrameNames
from app.scan.reading.dataset import DataSet
from app.scan.reading.findings import skipped_files
from app.scan.result import GraphScan, Scan


def of_structures(scan: Scan, data: DataSet) -> list[Finding]:
    within = 2 * max(scan.within, scan.coarsest_tolerance)
    names = FrameNames(scan.frames, scan.sources, scan.test_sources, data.titles)
    groups = scan.duplicates, scan.near_duplicates
    cases = Cases(names, data.frames.graph, within, *groups, data.forces)
    return [
        *skipped_files(scan.skipped),
        *of_labels(scan, cases),
        *of_duplicates(scan, cases),
        *of_expressivity(scan, cases),
        *notes(scan.notes),
    ]


def of_graphs(scan: GraphScan, graph_of: Callable[[int], Graph]) -> list[Finding]:
    """`graph_of` takes a frame's number, where the test frames follow the training frames."""
    names = FrameNames(scan.frames, scan.sources, scan.test_sources, None)
    cases = Cases(names, graph_of, None, scan.duplicates)
    draw = partial(cases.unlike, bound=Bound("wl", 1), tolerance=None)
    gave_up = "Some graphs count as different only because the search for a match gave up."
    return [
        *skipped_files(scan.skipped),
        *exact_leaks(scan.repeats or [], cases),
        *exact_duplicates(cases),
        *collisions(scan.tests, cases, draw, lambda spread: f"{scan.label} spread {spread:.3g}"),
        *notes([gave_up] if scan.undecided else []),
    ]
