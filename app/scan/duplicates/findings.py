"""The findings on frames that repeat or leak."""

from collections.abc import Iterator, Sequence

from app.report.blocks import Finding, Kind
from app.report.wording import counted
from app.scan.cases import SHOWN, Cases, frame_lists, listed_finding
from app.scan.duplicates.result import Duplicates, Repeat


def of_duplicates(scan: Duplicates, cases: Cases) -> Iterator[Finding]:
    yield from exact_leaks(scan.repeats or [], cases)
    yield from _near_leaks(scan, cases)
    floor = f", RMSE floor {scan.amount(scan.duplicates_rmse_floor)}" if scan.label else ""
    yield from exact_duplicates(cases, floor)
    yield from _near_duplicates(scan, cases)
    yield from _states(scan, cases)


def exact_leaks(repeats: Sequence[Repeat], cases: Cases) -> Iterator[Finding]:
    pairs = [(repeat["test_frame"], repeat["training_frame"]) for repeat in repeats]
    if pairs:
        head = f"Test frames that repeat a training frame: {len(pairs):,}"
        lines = [f"test {test} = training {training}" for test, training in pairs]
        size = cases.training_frames
        shown = [cases.twins("One structure.", (size + i, j)) for i, j in pairs[:SHOWN]]
        yield listed_finding("repeats", Kind.WARNING, head, lines, shown)


def exact_duplicates(cases: Cases, floor: str = "") -> Iterator[Finding]:
    """`floor` is a clause on what they cost."""
    largest = sorted(cases.duplicates, key=len, reverse=True)
    if largest:
        head = f"True duplicates: {counted(len(largest), 'class', 'classes')}{floor}"
        shown = [cases.twins("One structure.", frames) for frames in largest[:2]]
        yield listed_finding("duplicates", Kind.WARNING, head, frame_lists(largest), shown)


def _near_leaks(scan: Duplicates, cases: Cases) -> Iterator[Finding]:
    exact = {one["test_frame"] for one in scan.repeats or []}
    near = [one for one in scan.near_repeats or [] if one["test_frame"] not in exact]
    near.sort(key=lambda one: one["distance"])
    if rows := [(one["test_frame"], one["training_frame"], one["distance"]) for one in near]:
        head = f"Test frames that nearly repeat a training frame, the closest first: {len(rows):,}"
        lines = [f"test {i} is {d:.2g} Å from training {j}" for i, j, d in rows]
        shown = [cases.twins(f"{d:.2g} Å apart.", (scan.frames + i, j)) for i, j, d in rows[:SHOWN]]
        yield listed_finding("near_repeats", Kind.WARNING, head, lines, shown)


def _near_duplicates(scan: Duplicates, cases: Cases) -> Iterator[Finding]:
    if scan.near_duplicates and scan.near_duplicates != scan.duplicates:
        largest = sorted(scan.near_duplicates, key=len, reverse=True)
        shown = [cases.twins(f"Two of a group of {len(some):,}.", some) for some in largest[:2]]
        head = "The largest groups of near-duplicates:"
        yield listed_finding("near_duplicates", Kind.WARNING, head, frame_lists(largest), shown)


def _states(scan: Duplicates, cases: Cases) -> Iterator[Finding]:
    classes, floor = scan.charge_and_spin["classes"], scan.charge_and_spin["rmse_floor"]
    if classes:
        cost = "gives them one answer"
        if floor is not None:
            cost = f"has an RMSE floor of {scan.amount(floor)}"
        head = (
            "Same geometry, but another charge, spin, magnetic order or head: "
            f"{counted(len(classes), 'class', 'classes')}. A model that sees geometry alone {cost}."
        )
        shown = [cases.twins("One geometry.", classes[0])]
        yield listed_finding("charge_and_spin", Kind.BLIND_SPOT, head, frame_lists(classes), shown)
