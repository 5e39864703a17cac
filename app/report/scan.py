"""`gwl scan` in words: what repeats, then what collides, then what to do."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from app.oracle.scan.dataset import Source
from app.oracle.scan.results import Scan
from app.report.scan_cutoffs import advice_lines, collision_lines, cutoff_lines
from app.report.wording import GROUP_NAMES, TEST_NAMES, aligned, counted, first_few, indented, spans

if TYPE_CHECKING:
    from app.oracle.scan.graphs import GraphScan


def scan_lines(scan: "Scan | GraphScan") -> list[str]:
    if not isinstance(scan, Scan):
        return _graph_lines(scan)
    sections = [
        _answer(scan),
        _counts(scan),
        _duplicates(scan),
        _suspects(scan),
        _states(scan),
        collision_lines(scan),
        cutoff_lines(scan),
        _settings(scan),
        _written(scan),
        advice_lines(scan),
    ]
    return [line for section in sections if section for line in ("", *section)][1:]


def _graph_lines(scan: "GraphScan") -> list[str]:
    rows = [["test", "pairs left", "in classes", "removed by"]]
    left = {}
    for test, found in scan.tests.items():
        sizes = [size for size in found["distinct_structures"] if size > 1]
        left[test], depth = sum(size * (size - 1) // 2 for size in sizes), found["smallest_depth"]
        remedy = "no depth" if depth is None else counted(depth, "iteration")
        rows.append([TEST_NAMES[test], f"{left[test]:,}", f"{len(sizes):,}", remedy])
    reach = "at any depth" if scan.layers is None else f"with {counted(scan.layers, 'layer')}"
    lines = [
        f"Among {counted(scan.frames, 'graph')}, an ordinary GNN confuses "
        f"{counted(left['wl'], 'pair')} of different ones {reach}.",
        "",
        *indented(aligned(rows)),
        "",
        f"Duplicates: {counted(len(scan.duplicates), 'class', 'classes')}",
        *first_few([f"  graphs {spans(members)}" for members in scan.duplicates]),
    ]
    if scan.repeats is not None:
        lines.append(
            f"{len(scan.repeats):,} of {scan.test_frames:,} test graphs repeat a training graph."
        )
    if scan.undecided:
        lines.append("Some graphs count as different only because the search for a match gave up.")
    if left["wl"] and len(left) == 1:
        lines.append("To see what would help, add --tests nwl_2_1,fwl_2.")
    return lines + [f"Skipped: {entry['reason']}" for entry in scan.skipped]


def _answer(scan: Scan) -> list[str]:
    within, lines = f"within {scan.within:g} Å of", []
    if not scan.within:
        within = "copies of"
    if scan.repeats is not None:
        leaks = len(scan.near_repeats or []) if scan.within else len(scan.repeats)
        lines.append(
            f"{leaks:,} of {scan.test_frames:,} test frames are {within} a training frame."
        )
    groups = scan.near_duplicates if scan.within else scan.duplicates
    kind = "frames" if scan.repeats is None else "training frames"
    answer = f"{sum(map(len, groups)):,} of {scan.frames:,} {kind} are {within} another"
    lines.append(answer + (f", in {counted(len(groups), 'group')}." if groups else "."))
    if scan.skipped:
        lines.append(f"Skipped {counted(len(scan.skipped), 'unreadable file')}:")
        lines += first_few([f"  {entry['reason']}" for entry in scan.skipped], most=20)
    return lines


def _counts(scan: Scan) -> list[str]:
    lines, kind = [], "Frames" if scan.repeats is None else "Test frames"
    if any(count["frames"] for count in scan.near_counts):
        counts = (f"{c['frames']:,} within {c['within']:g} Å" for c in scan.near_counts)
        lines.append(f"{kind} that repeat: {', '.join(counts)}.")
    if scan.near_duplicates and scan.near_duplicates != scan.duplicates:
        largest = sorted(scan.near_duplicates, key=len, reverse=True)
        groups = [f"  frames {spans(members, most=8)}" for members in largest]
        lines += ["The largest groups of near-duplicates:", *first_few(groups, 3)]
    return lines


def _duplicates(scan: Scan) -> list[str]:
    lines = []
    if scan.duplicates:
        floor = f", RMSE floor {scan.duplicates_rmse_floor:.3g}" if scan.label else ""
        lines.append(f"True duplicates: {counted(len(scan.duplicates), 'class', 'classes')}{floor}")
        lines += first_few([f"  frames {spans(frames)}" for frames in scan.duplicates])
    if scan.repeats:
        lines.append(f"Test frames that repeat a training frame: {len(scan.repeats):,}")
        lines += first_few(
            [f"  test {r['test_frame']} = training {r['training_frame']}" for r in scan.repeats]
        )
    return lines


def _suspects(scan: Scan) -> list[str]:
    if not scan.suspect_labels:
        return []
    rows = [["frames", "distance", f"difference in {scan.label}"]]
    for pair in scan.suspect_labels[:5]:
        other = f"{'test ' * pair['other_is_test']}{pair['other_frame']}"
        numbers = f"{pair['distance']:.2g} Å", f"{pair['label_difference']:.3g}"
        rows.append([f"{pair['frame']} and {other}", *numbers])
    return [
        "Their shapes differ too little to explain their labels, so check these labels:",
        *indented(aligned(rows)),
    ]


def _states(scan: Scan) -> list[str]:
    classes, floor = scan.charge_and_spin["classes"], scan.charge_and_spin["rmse_floor"]
    if not classes:
        return []
    cost = "gives them one answer" if floor is None else f"has an RMSE floor of {floor:.3g}"
    return [
        "Same geometry, but another charge, spin, magnetic order or head: "
        f"{counted(len(classes), 'class', 'classes')}. A model that sees geometry alone {cost}.",
        *first_few([f"  frames {spans(frames)}" for frames in classes]),
    ]


def _settings(scan: Scan) -> list[str]:
    tolerance = f"{scan.tolerance:g} Å"
    if scan.coarsest_tolerance > scan.tolerance:
        tolerance += f", and up to {scan.coarsest_tolerance:g} Å for coarsely written frames"
    label = f" The label is {scan.label}." if scan.label else ""
    return [
        f"Frames count from 0. Group {GROUP_NAMES[scan.group]}, tolerance {tolerance}.{label}",
        *_sources("frame", scan.sources),
        *_sources("test frame", scan.test_sources or []),
        *(f"Note: {note}" for note in scan.notes),
    ]


def _sources(noun: str, sources: Sequence[Source]) -> list[str]:
    lines = [f"  from {noun} {source['first_frame']}: {source['path']}" for source in sources]
    return first_few(lines) if len(lines) > 1 else []


def _written(scan: Scan) -> list[str]:
    if (written := scan.written) is None:
        hints = []
        if scan.duplicates or scan.near_repeats or scan.repeats:
            hints.append("--write FILE saves the set without the frames that leak or add nothing.")
        if scan.near_duplicates and scan.near_duplicates != scan.duplicates:
            hints.append(f"--write FILE --thin keeps only frames over {scan.within:g} Å apart.")
        return hints
    without = counted(len(written["near_duplicates"]), "repeat")
    if scan.repeats is not None:
        without += f" and {len(written['leaking']):,} that leak into the test set"
    lines = [
        f"Wrote {counted(written['frames'], 'frame')} to {written['path']}, without {without}."
    ]
    if copies := sorted(written["kept_copies"]):
        lines.append(
            f"Kept as they differ from their duplicates in a label: frames {spans(copies)}."
        )
    return lines
