"""The findings on wrong labels."""

from collections.abc import Iterator

from app.report.blocks import Finding, Kind, Structures
from app.report.wording import first_few, listed
from app.scan.cases import SHOWN, Cases, listed_finding
from app.scan.labels.result import LabelChecks


def of_labels(scan: LabelChecks, cases: Cases) -> Iterator[Finding]:
    yield from (Finding("labels", Kind.WARNING, text) for text in scan.label_warnings)
    yield from _bad_frames(scan, cases)
    yield from _suspects(scan, cases)


def _bad_frames(scan: LabelChecks, cases: Cases) -> Iterator[Finding]:
    lines = []
    shown: list[Structures] = []
    for bad in scan.bad_frames:
        line = f"{'test ' * bad['is_test']}frame {bad['frame']}: {bad['reason']}"
        lines.append(line)
        if len(shown) < SHOWN:
            frame = bad["frame"] + scan.frames * bad["is_test"]
            caption = f"{line[0].upper()}{line[1:]}."
            rings = "Rings mark the atoms concerned."
            shown.append(Structures(caption, cases.alone(frame, bad["atoms"]), rings))
    if lines:
        text = "\n".join(["Bad frames, the worst first:", *first_few(lines, most=20)])
        yield Finding("bad_frames", Kind.WARNING, text, shown)


def _suspects(scan: LabelChecks, cases: Cases) -> Iterator[Finding]:
    lines, shown = [], []
    for pair in scan.suspect_labels:
        frames = pair["frame"], pair["other_frame"] + (scan.frames if pair["other_is_test"] else 0)
        difference = scan.amount(pair["label_difference"])
        gap = f"{pair['distance']:.2g} Å apart, and {difference} in {scan.label}"
        lines.append(f"{listed(cases.labelled(frames)[0])}: {gap}")
        shown.append(cases.twins(f"{gap}.", frames))
    if lines:
        head = "Their shapes differ too little to explain their labels, so check these labels:"
        yield listed_finding("suspect_labels", Kind.WARNING, head, lines, shown[:SHOWN])
