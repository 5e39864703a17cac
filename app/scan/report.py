"""A scan as a report: what to do first, what repeats, what to choose, and then the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import comb

from app.oracle.hierarchy import TESTS
from app.report.blocks import Figure, Finding, Findings, Kind, Listing, Report, Table, Text
from app.report.origin import short_names
from app.report.result import Result
from app.report.wording import GROUP_NAMES, counted, first_few, some_of
from app.scan.answer import answer_lines
from app.scan.expressivity.report import collision_blocks, cutoff_table
from app.scan.expressivity.result import ConfusedFrames
from app.scan.figure import scan_plots
from app.scan.reading.result import FileInSet
from app.scan.result import GraphScan, Scan
from app.stored import unstored


@dataclass(frozen=True)
class ScanResult(Scan, Result):
    """What `scan` returns for structures: the fields of `Scan`, and a report of them."""

    file_name = "scan.json"

    findings: Sequence[Finding] = unstored(())

    def report(self) -> Report:
        leading = [finding for finding in self.findings if _leads(finding)]
        further = [finding for finding in self.findings if not _leads(finding)]
        blocks = [
            Findings(leading),
            Findings(further),
            *collision_blocks(self),
            cutoff_table(self),
            Figure("What repeats, and what each cutoff does.", partial(scan_plots, self)),
            Text([*_count_lines(self), *_setting_lines(self)]),
            *_file_listing(self),
        ]
        return Report(_title(self), answer_lines(self, self.findings), blocks)


@dataclass(frozen=True)
class GraphScanResult(GraphScan, Result):
    """What `scan` returns for graphs without positions."""

    file_name = "scan.json"

    findings: Sequence[Finding] = unstored(())

    def report(self) -> Report:
        rows = [_graph_row(test, confused) for test, confused in self.tests.items()]
        table = Table(["test", "pairs left", "in classes", "removed by"], rows)
        return Report(_title(self), _graph_answer(self), [table, Findings(self.findings)])


def _graph_answer(scan: GraphScan) -> list[str]:
    depth = "at any depth"
    if scan.layers is not None:
        depth = f"with {counted(scan.layers, 'layer')}"
    pairs = _confused_pairs(scan.tests["wl"])
    lines = [
        f"Among {counted(scan.frames, 'graph')}, an ordinary GNN confuses "
        f"{counted(pairs, 'pair')} of different ones {depth}."
    ]
    if scan.repeats is not None:
        lines.append(
            f"{len(scan.repeats):,} of {scan.test_frames:,} test graphs repeat a training one."
        )
    if pairs and len(scan.tests) == 1:
        lines.append("To see what would help, add --tests nwl_2_1,fwl_2.")
    return lines


def _graph_row(test: str, confused: ConfusedFrames) -> list[str]:
    classes = sum(graphs > 1 for graphs in confused["distinct_structures"])
    remedy = "no depth"
    if confused["smallest_depth"] is not None:
        remedy = counted(confused["smallest_depth"], "iteration")
    return [TESTS[test].name, f"{_confused_pairs(confused):,}", f"{classes:,}", remedy]


def _confused_pairs(confused: ConfusedFrames) -> int:
    return sum(comb(graphs, 2) for graphs in confused["distinct_structures"])


def _title(scan: Scan | GraphScan) -> str:
    title = f"Scan of {_name_of_a_set(scan.sources, scan.frames)}"
    if scan.test_frames:
        title += f" against {_name_of_a_set(scan.test_sources or [], scan.test_frames)}"
    return title


def _name_of_a_set(sources: Sequence[FileInSet], frames: int) -> str:
    if not sources:
        return counted(frames, "frame")
    names = short_names(source["path"] for source in sources)
    return some_of(list(names.values()), 3)


def _leads(finding: Finding) -> bool:
    """A fault of the whole set and a twist that the labels follow decide most, and come first."""
    is_clear_twist = finding.key == "twist" and finding.kind != Kind.NOTE
    return finding.key == "labels" or is_clear_twist


def _count_lines(scan: Scan) -> list[str]:
    if not any(count["frames"] for count in scan.near_counts):
        return []
    counts = [f"{count['frames']:,} within {count['within']:g} Å" for count in scan.near_counts]
    frames = "Frames" if scan.repeats is None else "Test frames"
    return [f"{frames} that repeat: {', '.join(counts)}."]


def _setting_lines(scan: Scan) -> list[str]:
    tolerance = f"{scan.tolerance:g} Å"
    if scan.coarsest_tolerance > scan.tolerance:
        tolerance += f", and up to {scan.coarsest_tolerance:g} Å for coarsely written frames"
    settings = f"Frames count from 0. Group {GROUP_NAMES[scan.group]}, tolerance {tolerance}."
    if scan.label:
        settings += f" The label is {scan.label}."
    return [
        settings,
        *_judged_lines(scan),
        *_source_lines("frame", scan.sources),
        *_source_lines("test frame", scan.test_sources or []),
    ]


def _judged_lines(scan: Scan) -> list[str]:
    if not any(scan.labels.values()):
        return []
    if not scan.judged_frames:
        return ["The labels had only the exact checks, as no fit to this set could judge them."]
    frames = scan.frames + (scan.test_frames or 0)
    return [f"The labels of {scan.judged_frames:,} of {frames:,} frames were compared with a fit."]


def _source_lines(noun: str, sources: Sequence[FileInSet]) -> list[str]:
    if len(sources) < 2:
        return []
    lines = [f"From {noun} {source['first_frame']}: {source['path']}" for source in sources]
    return first_few(lines)


def _file_listing(scan: Scan) -> list[Listing]:
    test_sources = scan.test_sources or []
    if len(scan.sources) < 2 and len(test_sources) < 2:
        return []
    names = short_names(source["path"] for source in [*scan.sources, *test_sources])
    rows: list[Sequence[str | float]] = []
    for set_name, sources in (("training", scan.sources), ("test", test_sources)):
        for source in sources:
            rows.append([names[source["path"]], set_name, source["first_frame"]])
    return [Listing("All files", "files.csv", ["file", "set", "its first frame"], rows.copy)]
