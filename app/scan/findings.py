"""A scan's findings, in the order of its report. Each part of the scan words its own."""

from collections.abc import Sequence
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
    """Word what a scan of `data` has measured, with pictures of a few frames."""
    cases = Cases(
        names=FrameNames(scan.frames, scan.sources, scan.test_sources, data.titles),
        graph_of=data.frames.graph,
        within=2 * max(scan.within, scan.coarsest_tolerance),  # two of a group may be two steps off
        duplicates=scan.duplicates,
        near_duplicates=scan.near_duplicates,
        forces_of=data.forces,
    )
    return [
        *skipped_files(scan.skipped),
        *of_labels(scan, cases),
        *of_duplicates(scan, cases),
        *of_expressivity(scan, cases),
        *notes(scan.notes),
    ]


def of_graphs(scan: GraphScan, graphs: Sequence[Graph]) -> list[Finding]:
    """Word a scan of graphs without positions, where the test graphs follow the training graphs."""
    cases = Cases(
        names=FrameNames(scan.frames, scan.sources, scan.test_sources, titles=None),
        graph_of=graphs.__getitem__,
        within=None,
        duplicates=scan.duplicates,
    )
    draw = partial(cases.unlike, bound=Bound("wl", 1), tolerance=None)

    def spread_phrase(spread: float) -> str:
        return f"{scan.label} spread {spread:.3g}"

    findings = [
        *skipped_files(scan.skipped),
        *exact_leaks(scan.repeats or [], cases),
        *exact_duplicates(cases),
        *collisions(scan.tests, cases, draw, spread_phrase),
    ]
    if scan.undecided:
        gave_up = "Some graphs count as different only because the search for a match gave up."
        findings += notes([gave_up])
    return findings
