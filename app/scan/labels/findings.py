"""The findings on wrong labels."""

from collections.abc import Iterator

from app.report.blocks import Finding, Kind, ListedFinding
from app.report.wording import first_few
from app.scan.cases import Cases, Columns, listed_finding
from app.scan.labels.pictures import bad_frame_listing, shown_bad_frames
from app.scan.labels.result import LabelChecks


def of_labels(scan: LabelChecks, cases: Cases) -> Iterator[Finding]:
    yield from (Finding("labels", Kind.WARNING, text) for text in scan.label_warnings)
    yield from _bad_frames(scan, cases)
    yield from _suspects(scan, cases)


def _bad_frames(scan: LabelChecks, cases: Cases) -> Iterator[Finding]:
    bad_frames = scan.bad_frames
    if not bad_frames:
        return
    lines = [
        f"{'test ' * bad['is_test']}frame {bad['frame']}: {bad['reason']}" for bad in bad_frames
    ]
    text = "\n".join(["Bad frames, the worst first:", *first_few(lines, most=20)])
    shown = shown_bad_frames(bad_frames, cases)
    yield ListedFinding(
        "bad_frames", Kind.WARNING, text, shown, bad_frame_listing(bad_frames, cases)
    )


def _suspects(scan: LabelChecks, cases: Cases) -> Iterator[Finding]:
    suspects = scan.suspect_labels
    if not suspects:
        return
    firsts = [pair["frame"] for pair in suspects]
    seconds = [pair["other_frame"] + scan.frames * pair["other_is_test"] for pair in suspects]
    gaps = [
        f"{pair['distance']:.2g} Å apart, "
        f"and {scan.amount(pair['label_difference'])} in {scan.label}"
        for pair in suspects
    ]
    lines = [
        f"{cases.names.short(first)} and {cases.names.short(second)}: {gap}"
        for first, second, gap in zip(firsts, seconds, gaps, strict=True)
    ]
    shown = [
        cases.twins(f"{gaps[place]}.", (firsts[place], seconds[place]))
        for place in cases.different(firsts)
    ]
    unit = f" ({scan.label_unit})" if scan.label_unit else ""
    more: Columns = {
        "its twin": [cases.names.label(frame) for frame in seconds],
        "distance (Å)": [round(pair["distance"], 6) for pair in suspects],
        f"difference in the label{unit}": [round(pair["label_difference"], 6) for pair in suspects],
    }
    listing = cases.listing("All these pairs", "suspect_labels", {"": firsts}, more)
    head = "Their shapes differ too little to explain their labels, so check these labels:"
    yield listed_finding("suspect_labels", Kind.WARNING, head, lines, shown, listing)
