"""The findings on frames that repeat or leak."""

from collections.abc import Iterator, Sequence

from app.report.blocks import Finding, Kind, Listing
from app.report.wording import counted
from app.scan.cases import Cases, frame_lists, listed_finding
from app.scan.duplicates.result import Duplicates, Repeat


def of_duplicates(scan: Duplicates, cases: Cases) -> Iterator[Finding]:
    yield from exact_leaks(scan.repeats or [], cases)
    yield from _near_leaks(scan, cases)
    floor = f", RMSE floor {scan.amount(scan.duplicates_rmse_floor)}" if scan.label else ""
    yield from exact_duplicates(cases, floor)
    yield from _near_duplicates(scan, cases)
    yield from _states(scan, cases)


def exact_leaks(repeats: Sequence[Repeat], cases: Cases) -> Iterator[Finding]:
    if not repeats:
        return
    head = f"Test frames that repeat a training frame: {len(repeats):,}"
    lines = [f"test {leak['test_frame']} = training {leak['training_frame']}" for leak in repeats]
    chosen = cases.different([leak["training_frame"] for leak in repeats])
    shown = [cases.twins("One structure.", _frames(repeats[place], cases)) for place in chosen]
    listing = cases.listing("All these test frames", "repeats", _columns(repeats, cases), {})
    yield listed_finding("repeats", Kind.WARNING, head, lines, shown, listing)


def exact_duplicates(cases: Cases, floor: str = "") -> Iterator[Finding]:
    """`floor` is a clause on what they cost."""
    if cases.duplicates:
        head = f"True duplicates: {counted(len(cases.duplicates), 'class', 'classes')}{floor}"
        yield _of_groups("duplicates", head, cases.duplicates, cases)


def _frames(leak: Repeat, cases: Cases) -> tuple[int, int]:
    return cases.training_frames + leak["test_frame"], leak["training_frame"]


def _every_leak(scan: Duplicates, cases: Cases) -> Listing:
    """One list for the exact and the near ones, as a user drops them together."""
    near = {leak["test_frame"]: leak for leak in scan.near_repeats or []}
    exact = [leak for leak in scan.repeats or [] if leak["test_frame"] not in near]
    closest_first = sorted(near.values(), key=lambda leak: leak["distance"])
    distances = [0.0] * len(exact) + [round(leak["distance"], 6) for leak in closest_first]
    frames = _columns([*exact, *closest_first], cases)
    title = "All test frames that leak, exactly or nearly"
    return cases.listing(title, "leaks", frames, {"distance (Å)": distances})


def _columns(leaks: Sequence[Repeat], cases: Cases) -> dict[str, list[int]]:
    return {
        "test ": [cases.training_frames + leak["test_frame"] for leak in leaks],
        "training ": [leak["training_frame"] for leak in leaks],
    }


def _near_leaks(scan: Duplicates, cases: Cases) -> Iterator[Finding]:
    exact = {leak["test_frame"] for leak in scan.repeats or []}
    near = [leak for leak in scan.near_repeats or [] if leak["test_frame"] not in exact]
    if not near:
        return
    near.sort(key=lambda leak: leak["distance"])
    head = f"Test frames that nearly repeat a training frame, the closest first: {len(near):,}"
    lines = [
        "test {test_frame} is {distance:.2g} Å from training {training_frame}".format(**leak)
        for leak in near
    ]
    chosen = [near[place] for place in cases.different([leak["training_frame"] for leak in near])]
    shown = [
        cases.twins(f"{leak['distance']:.2g} Å apart.", _frames(leak, cases)) for leak in chosen
    ]
    yield listed_finding("near_repeats", Kind.WARNING, head, lines, shown, _every_leak(scan, cases))


def _near_duplicates(scan: Duplicates, cases: Cases) -> Iterator[Finding]:
    if scan.near_duplicates and scan.near_duplicates != scan.duplicates:
        head = "The largest groups of near-duplicates:"
        yield _of_groups("near_duplicates", head, scan.near_duplicates, cases)


def _of_groups(key: str, head: str, groups: Sequence[list[int]], cases: Cases) -> Finding:
    largest = sorted(groups, key=len, reverse=True)
    chosen = [largest[place] for place in cases.different([group[0] for group in largest])]
    shown = [cases.twins(f"Two of a group of {len(group):,}.", group) for group in chosen]
    listing = cases.of_groups(key, largest)
    return listed_finding(key, Kind.WARNING, head, frame_lists(largest), shown, listing)


def _states(scan: Duplicates, cases: Cases) -> Iterator[Finding]:
    classes = scan.charge_and_spin["classes"]
    floor = scan.charge_and_spin["rmse_floor"]
    if not classes:
        return
    cost = "gives them one answer"
    if floor is not None:
        cost = f"has an RMSE floor of {scan.amount(floor)}"
    head = (
        "Same geometry, but another charge, spin, magnetic order or head: "
        f"{counted(len(classes), 'class', 'classes')}. A model that sees geometry alone {cost}."
    )
    key = "charge_and_spin"
    shown = [cases.twins("One geometry.", classes[0])]
    listing = cases.of_groups(key, classes)
    yield listed_finding(key, Kind.BLIND_SPOT, head, frame_lists(classes), shown, listing)
