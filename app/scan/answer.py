"""The lines with which a scan's report opens: what to do first, and the headline numbers."""

from collections.abc import Sequence

from app.report.blocks import Finding, Kind
from app.report.wording import counted, spans
from app.scan.expressivity.advice import advice_lines
from app.scan.result import Scan, Written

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
SHOWN_STEPS = 2


def answer_lines(scan: Scan, findings: Sequence[Finding]) -> list[str]:
    """The answer of a scan's report, a sentence or two to a line."""
    lines = _first_steps(scan, findings)
    lines += _headline_numbers(scan)
    lines += advice_lines(scan)
    if scan.written is None:
        lines += _how_to_write(scan)
    else:
        lines += _what_was_written(scan, scan.written)
    lines.append(scan.what_was_read)
    return lines


def _first_steps(scan: Scan, findings: Sequence[Finding]) -> list[str]:
    """What the reader should do, for the weightiest findings that are not yet dealt with."""
    if scan.set_faults:
        return ["The set has a fault that leaving frames out would not cure. Repair that first."]
    keys = {finding.key for finding in findings if finding.kind != Kind.NOTE}
    if scan.written is not None:
        keys -= {"repeats", "near_repeats"}
        dropped = set(scan.written["bad"])
        if all(bad["frame"] in dropped and not bad["is_test"] for bad in scan.bad_frames):
            keys.discard("bad_frames")
    if scan.written is not None or scan.test_frames is not None:
        keys -= {"duplicates", "near_duplicates"}

    steps = []
    for key, step in STEPS.items():
        if key in keys and step not in steps:
            steps.append(step)
    if not steps:
        return []
    return [" ".join(steps[:SHOWN_STEPS])]


def _headline_numbers(scan: Scan) -> list[str]:
    """How many frames are bad, leak and repeat."""
    if scan.within:
        close_to = f"within {scan.within:g} Å of"
        groups = scan.near_duplicates
        leaks = len(scan.near_repeats or [])
    else:
        close_to = "copies of"
        groups = scan.duplicates
        leaks = len(scan.repeats or [])
    has_test_set = scan.repeats is not None
    frames = "training frames" if has_test_set else "frames"
    state = " in the same state" if scan.has_several_states else ""
    bad_training_frames = len(_bad_training_frames(scan))
    bad_test_frames = len(scan.bad_frames) - bad_training_frames

    lines = []
    if bad_training_frames:
        lines.append(f"{bad_training_frames:,} of {scan.frames:,} {frames} would harm a fit.")
    if has_test_set:
        lines.append(
            f"{leaks:,} of {scan.test_frames:,} test frames are {close_to} a training frame{state}."
        )
    repeating = sum(len(group) for group in groups)
    sentence = f"{repeating:,} of {scan.frames:,} {frames} are {close_to} another{state}"
    if groups:
        sentence += f", in {counted(len(groups), 'group')}"
    lines.append(f"{sentence}.")
    if bad_test_frames:
        lines.append(
            f"{counted(bad_test_frames, 'test frame')} would give a misleading test error."
        )
    return lines


def _how_to_write(scan: Scan) -> list[str]:
    lines = []
    if scan.duplicates or scan.near_repeats or scan.repeats:
        lines.append("--write FILE saves the set without the frames that leak or add nothing.")
    if scan.near_duplicates and scan.near_duplicates != scan.duplicates:
        lines.append(f"--write FILE --thin keeps only frames over {scan.within:g} Å apart.")
    if _bad_training_frames(scan):
        lines.append("--write FILE --drop-bad leaves out the bad frames.")
    return lines


def _what_was_written(scan: Scan, written: Written) -> list[str]:
    without = counted(len(written["near_duplicates"]), "repeat")
    if scan.repeats is not None:
        without += f" and {len(written['leaking']):,} that leak into the test set"
    frames = counted(written["frames"], "frame")
    lines = [f"Wrote {frames} to {written['path']}, without {without}."]

    left_out = {*written["near_duplicates"], *written["leaking"]}
    bad_but_kept = _bad_training_frames(scan) - left_out
    if written["bad"]:
        lines.append(f"Left out as bad: frames {spans(written['bad'])}.")
    elif bad_but_kept:
        bad_frames = counted(len(bad_but_kept), "bad frame")
        lines.append(f"It holds {bad_frames}, which --drop-bad leaves out.")
    if written["kept_copies"]:
        copies = spans(sorted(written["kept_copies"]))
        lines.append(f"Kept as they differ from their duplicates in a label: frames {copies}.")
    return lines


def _bad_training_frames(scan: Scan) -> set[int]:
    return {bad["frame"] for bad in scan.bad_frames if not bad["is_test"]}
