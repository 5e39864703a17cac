"""The bad frames that a page shows, and its list of them all."""

from collections.abc import Sequence
from dataclasses import replace

from app.report.blocks import Gallery, Listing, Structures
from app.scan.cases import SHOWN, Cases
from app.scan.labels.result import BadFrame

IN_THE_GALLERY = 100  # frames, which the result must hold copies of
SEEN_IN_A_PICTURE = ("force", "torque", "cell")  # words in the kinds of fault that name no atom


def shown_bad_frames(bad_frames: Sequence[BadFrame], cases: Cases) -> list[Structures]:
    """Different kinds of fault, of those that a picture shows. It shows no wrong energy."""
    visible = [bad for bad in bad_frames if _is_visible(bad)]
    first_of_a_kind: dict[str, BadFrame] = {}
    for bad in visible:
        first_of_a_kind.setdefault(bad["kind"], bad)
    chosen = list(first_of_a_kind.values())[:SHOWN]
    further = [bad for bad in visible if bad not in chosen]
    chosen += further[: SHOWN - len(chosen)]
    return [_drawn(bad, cases) for bad in chosen or bad_frames[:1]]


def bad_frame_listing(bad_frames: Sequence[BadFrame], cases: Cases) -> Listing:
    frames = [_frame(bad, cases) for bad in bad_frames]
    more = {
        "fault": [bad["kind"].replace("_", " ") for bad in bad_frames],
        "why": [bad["reason"] for bad in bad_frames],
    }
    if any(bad["atoms"] for bad in bad_frames):
        more["atoms"] = [" ".join(map(str, bad["atoms"])) for bad in bad_frames]
    drawn = {_frame(bad, cases): _drawn(bad, cases) for bad in bad_frames[:IN_THE_GALLERY]}
    listing = cases.listing("All bad frames", "bad_frames", {"": frames}, more)
    return replace(listing, frames=frames, gallery=Gallery(list(drawn), drawn.__getitem__))


def _is_visible(bad: BadFrame) -> bool:
    return bool(bad["atoms"]) or any(word in bad["kind"] for word in SEEN_IN_A_PICTURE)


def _frame(bad: BadFrame, cases: Cases) -> int:
    return bad["frame"] + cases.training_frames * bad["is_test"]


def _drawn(bad: BadFrame, cases: Cases) -> Structures:
    frame = _frame(bad, cases)
    caption = f"{cases.names.short(frame).capitalize()}: {bad['reason']}."
    return cases.with_forces(caption, frame, bad["atoms"])
