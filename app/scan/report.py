"""A scan as a report: what repeats, what to choose, and then the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from app.oracle.hierarchy import TESTS
from app.report.blocks import Figure, Finding, Findings, Kind, Listing, Report, Table, Text
from app.report.origin import short_names
from app.report.result import Result
from app.report.wording import GROUP_NAMES, counted, first_few, some_of, spans
from app.scan.expressivity.report import advice_lines, collision_blocks, cutoff_table
from app.scan.figure import scan_plots
from app.scan.reading.dataset import Source
from app.scan.result import GraphScan, Scan
from app.stored import unstored

REMOVE_LEAKS = "Remove the frames that leak before you quote a test error."
KEEP_TOGETHER = "When you split this set, keep the frames that repeat each other on one side."
STEPS = {  # by the key of a finding, the weightiest first
    "bad_frames": "Repair the bad frames, or leave them out.",
    "repeats": REMOVE_LEAKS,
    "near_repeats": REMOVE_LEAKS,
    "twist": "Choose a model and a cutoff that see the twist, as the labels depend on it.",
    "suspect_labels": "Check the labels of the frames that look alike and disagree.",
    "charge_and_spin": "Choose a model that is told each frame's charge, spin or head.",
    "duplicates": KEEP_TOGETHER,
    "near_duplicates": KEEP_TOGETHER,
}


@dataclass(frozen=True)
class ScanResult(Scan, Result):
    file_name = "scan.json"

    findings: Sequence[Finding] = unstored(())

    def report(self) -> Report:
        figure = Figure("What repeats, and what each cutoff does.", partial(scan_plots, self))
        leading = [finding for finding in self.findings if _leads(finding)]
        blocks = [
            Findings(leading),
            Findings([finding for finding in self.findings if not _leads(finding)]),
            *collision_blocks(self),
            cutoff_table(self),
            figure,
            Text([*_counts(self), *_settings(self)]),
            *_file_listing(self),
        ]
        answer = [
            *_first_step(self),
            *_answer(self),
            *advice_lines(self),
            *_written(self),
            self.what_was_read,
        ]
        return Report(_title(self), answer, blocks)


@dataclass(frozen=True)
class GraphScanResult(GraphScan, Result):
    file_name = "scan.json"

    findings: Sequence[Finding] = unstored(())

    def report(self) -> Report:
        rows, left = [], {}
        for test, found in self.tests.items():
            sizes = [size for size in found["distinct_structures"] if size > 1]
            left[test], depth = sum(n * (n - 1) // 2 for n in sizes), found["smallest_depth"]
            remedy = "no depth" if depth is None else counted(depth, "iteration")
            rows.append([TESTS[test].name, f"{left[test]:,}", f"{len(sizes):,}", remedy])
        reach = "at any depth" if self.layers is None else f"with {counted(self.layers, 'layer')}"
        answer = [
            f"Among {counted(self.frames, 'graph')}, an ordinary GNN confuses "
            f"{counted(left['wl'], 'pair')} of different ones {reach}."
        ]
        if self.repeats is not None:
            answer.append(
                f"{len(self.repeats):,} of {self.test_frames:,} test graphs repeat a training one."
            )
        if left["wl"] and len(left) == 1:
            answer.append("To see what would help, add --tests nwl_2_1,fwl_2.")
        table = Table(["test", "pairs left", "in classes", "removed by"], rows)
        return Report(_title(self), answer, [table, Findings(self.findings)])


def _title(scan: Scan | GraphScan) -> str:
    title = f"Scan of {_files(scan.sources) or counted(scan.frames, 'frame')}"
    if scan.test_frames:
        title += f" against {_files(scan.test_sources or []) or counted(scan.test_frames, 'frame')}"
    return title


def _files(sources: Sequence[Source]) -> str:
    return some_of(list(short_names(source["path"] for source in sources).values()), 3)


def _leads(finding: Finding) -> bool:
    """A fault of the whole set and a twist that the labels follow decide most, and come first."""
    return finding.key == "labels" or (finding.key == "twist" and finding.kind != Kind.NOTE)


def _first_step(scan: ScanResult) -> list[str]:
    """What the reader should do, for the two weightiest findings that are not yet dealt with."""
    if scan.set_faults:
        return []  # the answer opens with that
    keys = {finding.key for finding in scan.findings if finding.kind != Kind.NOTE}
    if scan.written is not None:
        keys -= {"repeats", "near_repeats"}
        dropped = set(scan.written["bad"])
        if all(bad["frame"] in dropped and not bad["is_test"] for bad in scan.bad_frames):
            keys.discard("bad_frames")
    if scan.written is not None or scan.test_frames is not None:
        keys -= {"duplicates", "near_duplicates"}
    steps = list(dict.fromkeys(step for key, step in STEPS.items() if key in keys))
    return [" ".join(steps[:2])] if steps else []


def _answer(scan: Scan) -> list[str]:
    within, lines = f"within {scan.within:g} Å of", []
    if not scan.within:
        within = "copies of"
    state = " in the same state" if scan.has_several_states else ""
    if scan.repeats is not None:
        leaks = len(scan.near_repeats or []) if scan.within else len(scan.repeats)
        lines.append(
            f"{leaks:,} of {scan.test_frames:,} test frames are {within} a training frame{state}."
        )
    groups = scan.near_duplicates if scan.within else scan.duplicates
    kind = "frames" if scan.repeats is None else "training frames"
    answer = f"{sum(map(len, groups)):,} of {scan.frames:,} {kind} are {within} another{state}"
    lines.append(answer + (f", in {counted(len(groups), 'group')}." if groups else "."))
    if tested := sum(bad["is_test"] for bad in scan.bad_frames):
        lines.append(f"{counted(tested, 'test frame')} would give a misleading test error.")
    if bad := len(scan.bad_frames) - tested:
        lines.insert(0, f"{bad:,} of {scan.frames:,} {kind} would harm a fit.")
    if scan.set_faults:
        lines.insert(
            0, "The set has a fault that leaving frames out would not cure. Repair that first."
        )
    return lines


def _counts(scan: Scan) -> list[str]:
    kind = "Frames" if scan.repeats is None else "Test frames"
    counts = ", ".join(f"{one['frames']:,} within {one['within']:g} Å" for one in scan.near_counts)
    return (
        [f"{kind} that repeat: {counts}."] if any(one["frames"] for one in scan.near_counts) else []
    )


def _settings(scan: Scan) -> list[str]:
    tolerance = f"{scan.tolerance:g} Å"
    if scan.coarsest_tolerance > scan.tolerance:
        tolerance += f", and up to {scan.coarsest_tolerance:g} Å for coarsely written frames"
    label = f" The label is {scan.label}." if scan.label else ""
    return [
        f"Frames count from 0. Group {GROUP_NAMES[scan.group]}, tolerance {tolerance}.{label}",
        *_judged(scan),
        *_sources("frame", scan.sources),
        *_sources("test frame", scan.test_sources or []),
    ]


def _judged(scan: Scan) -> list[str]:
    if not any(scan.labels.values()):
        return []
    frames = scan.frames + (scan.test_frames or 0)
    if not scan.judged_frames:
        return ["The labels had only the exact checks, as no fit to this set could judge them."]
    return [f"The labels of {scan.judged_frames:,} of {frames:,} frames were compared with a fit."]


def _sources(noun: str, sources: Sequence[Source]) -> list[str]:
    lines = [f"From {noun} {source['first_frame']}: {source['path']}" for source in sources]
    return first_few(lines) if len(lines) > 1 else []


def _file_listing(scan: Scan) -> list[Listing]:
    sets = {"training": scan.sources, "test": scan.test_sources or []}
    if max(map(len, sets.values())) < 2:
        return []
    names = short_names(source["path"] for sources in sets.values() for source in sources)
    rows: list[Sequence[str | float]] = [
        [names[source["path"]], kind, source["first_frame"]]
        for kind, sources in sets.items()
        for source in sources
    ]
    return [Listing("All files", "files.csv", ["file", "set", "its first frame"], rows.copy)]


def _written(scan: Scan) -> list[str]:
    if (written := scan.written) is None:
        hints = []
        if scan.duplicates or scan.near_repeats or scan.repeats:
            hints.append("--write FILE saves the set without the frames that leak or add nothing.")
        if scan.near_duplicates and scan.near_duplicates != scan.duplicates:
            hints.append(f"--write FILE --thin keeps only frames over {scan.within:g} Å apart.")
        if not all(bad["is_test"] for bad in scan.bad_frames):
            hints.append("--write FILE --drop-bad leaves out the bad frames.")
        return hints
    without = counted(len(written["near_duplicates"]), "repeat")
    if scan.repeats is not None:
        without += f" and {len(written['leaking']):,} that leak into the test set"
    lines = [
        f"Wrote {counted(written['frames'], 'frame')} to {written['path']}, without {without}."
    ]
    bad = sorted(one["frame"] for one in scan.bad_frames if not one["is_test"])
    if written["bad"]:
        lines.append(f"Left out as bad: frames {spans(written['bad'])}.")
    elif kept := sorted(set(bad) - {*written["near_duplicates"], *written["leaking"]}):
        lines.append(f"It holds {counted(len(kept), 'bad frame')}, which --drop-bad leaves out.")
    if copies := sorted(written["kept_copies"]):
        lines.append(
            f"Kept as they differ from their duplicates in a label: frames {spans(copies)}."
        )
    return lines
