"""The findings on frames that repeat or leak."""

from collections.abc import Iterator, Sequence

from app.report.blocks import Finding, Kind, Listing
from app.report.wording import counted
from app.scan.cases import Cases, frame_lists, listed_finding
from app.scan.duplicates.result import Duplicates, Repeat


def of_duplicates(scan: Duplicates, cases: Cases) -> Iterator[Finding]:
    """All findings on repeats, with the leaks into a test set first."""
    cost = ""
    if scan.label:
        cost = f", RMSE floor {scan.amount(scan.duplicates_rmse_floor)}"
    yield from exact_leaks(scan.repeats or [], cases)
    yield from _near_leaks(scan, cases)
    yield from exact_duplicates(cases, cost)
    yield from _near_duplicates(scan, cases)
    yield from _states(scan, cases)


def exact_leaks(leaks: Sequence[Repeat], cases: Cases) -> Iterator[Finding]:
    """The finding on test frames that are copies of training frames, if there are any."""
    if not leaks:
        return
    head = f"Test frames that repeat a training frame: {len(leaks):,}"
    lines = [f"test {leak['test_frame']} = training {leak['training_frame']}" for leak in leaks]
    shown = []
    for place in cases.different([leak["training_frame"] for leak in leaks]):
        shown.append(cases.twins("One structure.", _both_frames(leaks[place], cases)))
    listing = cases.listing("All these test frames", "repeats", _frame_columns(leaks, cases), {})
    yield listed_finding("repeats", Kind.WARNING, head, lines, shown, listing)


def exact_duplicates(cases: Cases, cost: str = "") -> Iterator[Finding]:
    """The finding on frames that are one structure. `cost` is a clause that ends its first line."""
    if cases.duplicates:
        head = f"True duplicates: {counted(len(cases.duplicates), 'class', 'classes')}{cost}"
        yield _of_groups("duplicates", head, cases.duplicates, cases)


def _near_leaks(scan: Duplicates, cases: Cases) -> Iterator[Finding]:
    exact = {leak["test_frame"] for leak in scan.repeats or []}
    leaks = [leak for leak in scan.near_repeats or [] if leak["test_frame"] not in exact]
    if not leaks:
        return
    leaks.sort(key=lambda leak: leak["distance"])
    head = f"Test frames that nearly repeat a training frame, the closest first: {len(leaks):,}"
    line = "test {test_frame} is {distance:.2g} Å from training {training_frame}"
    lines = [line.format(**leak) for leak in leaks]
    shown = []
    for place in cases.different([leak["training_frame"] for leak in leaks]):
        leak = leaks[place]
        shown.append(cases.twins(f"{leak['distance']:.2g} Å apart.", _both_frames(leak, cases)))
    yield listed_finding("near_repeats", Kind.WARNING, head, lines, shown, _every_leak(scan, cases))


def _near_duplicates(scan: Duplicates, cases: Cases) -> Iterator[Finding]:
    if scan.near_duplicates and scan.near_duplicates != scan.duplicates:
        head = "The largest groups of near-duplicates:"
        yield _of_groups("near_duplicates", head, scan.near_duplicates, cases)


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


def _of_groups(key: str, head: str, groups: Sequence[list[int]], cases: Cases) -> Finding:
    largest_first = sorted(groups, key=len, reverse=True)
    shown = []
    for place in cases.different([group[0] for group in largest_first]):
        group = largest_first[place]
        shown.append(cases.twins(f"Two of a group of {len(group):,}.", group))
    listing = cases.of_groups(key, largest_first)
    return listed_finding(key, Kind.WARNING, head, frame_lists(largest_first), shown, listing)


def _every_leak(scan: Duplicates, cases: Cases) -> Listing:
    """One list for the exact and the near ones, as a user drops them together."""
    near = sorted(scan.near_repeats or [], key=lambda leak: leak["distance"])
    near_frames = {leak["test_frame"] for leak in near}
    only_exact = [leak for leak in scan.repeats or [] if leak["test_frame"] not in near_frames]
    distances = [0.0] * len(only_exact) + [round(leak["distance"], 6) for leak in near]
    frames = _frame_columns([*only_exact, *near], cases)
    title = "All test frames that leak, exactly or nearly"
    return cases.listing(title, "leaks", frames, {"distance (Å)": distances})


def _both_frames(leak: Repeat, cases: Cases) -> tuple[int, int]:
    """The test frame and the training frame, as `cases` numbers them."""
    return cases.training_frames + leak["test_frame"], leak["training_frame"]


def _frame_columns(leaks: Sequence[Repeat], cases: Cases) -> dict[str, list[int]]:
    return {
        "test ": [cases.training_frames + leak["test_frame"] for leak in leaks],
        "training ": [leak["training_frame"] for leak in leaks],
    }
