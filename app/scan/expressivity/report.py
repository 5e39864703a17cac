"""The tables of a scan's report: what each test confuses, and what each cutoff does."""

from app.oracle.hierarchy import TESTS
from app.report.blocks import Block, Table, Text
from app.report.wording import counted
from app.scan.expressivity.findings import colliding_classes, shown_tests
from app.scan.expressivity.result import AtCutoff, ConfusedFrames, Expressivity

SHOWN_TESTS = ("igwl_2", "gwl")  # the weakest that sees geometry, and the strongest


def collision_blocks(scan: Expressivity) -> list[Block]:
    """A row for each test that confuses different structures, and lines on the other tests."""
    has_floors = scan.label and not scan.forces  # a floor on forces is the same for every test
    header = ["test", "classes", "frames"]
    if has_floors:
        header.append("RMSE floor")
    header.append("removed by")

    rows = []
    requested_and_clear = []
    for test, confused in shown_tests(scan.tests).items():
        classes = colliding_classes(confused)
        if classes and test != "wl":
            frames = sum(len(members) for members in classes)
            row = [TESTS[test].name, f"{len(classes):,}", f"{frames:,}"]
            if has_floors:
                row.append(scan.amount(confused["rmse_floor"]))
            row.append(_remedy(test, confused, scan))
            rows.append(row)
        elif not TESTS[test].by_default:
            requested_and_clear.append(TESTS[test].name)

    setting = f"cutoff {scan.cutoff:g} Å and {_depth(scan)}"
    lines = []
    if not rows:
        lines.append(
            f"No two different structures collide exactly at {setting}. Any noise is enough for "
            "that, so it does not show that a model can learn their labels."
        )
    if scan.undecided:
        names = ", ".join(TESTS[test].name for test in scan.undecided)
        lines.append(f"Undecided, as too costly at this cutoff: {names}.")
    if requested_and_clear:
        lines.append(f"None collide under {', '.join(requested_and_clear)}.")
    table = Table(header, rows, f"Collisions between different structures, at {setting}")
    return [table, Text(lines)]


def cutoff_table(scan: Expressivity) -> Table:
    """A row for each cutoff. With only one there is nothing to compare, and the table is empty."""
    summaries = sorted(scan.by_cutoff, key=lambda summary: summary["cutoff"])
    tests = []
    for test in SHOWN_TESTS:
        if any(_has_collisions(summary, test, scan) for summary in summaries):
            tests.append(test)
    header = ["cutoff", "neighbours", "in pieces", "hops across", "least tensor order, layers"]
    header += [f"{TESTS[test].name} collides" for test in tests]
    if len(summaries) == 1:
        return Table(header, [])
    return Table(header, [_cutoff_row(summary, tests, scan) for summary in summaries])


def percentage(share: float) -> str:
    """Write a share of the frames, so that a few are never rounded to none."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{share:.1%}".replace(".0%", "%")


def _depth(scan: Expressivity) -> str:
    if scan.layers is not None:
        return counted(scan.layers, "layer")
    if scan.periodic_depth:
        return f"any depth (GWL up to {scan.periodic_depth})"
    return "any depth"


def _remedy(test: str, confused: ConfusedFrames, scan: Expressivity) -> str:
    """The depth that removes a test's collisions, and among several cutoffs the one that does."""
    if confused["smallest_depth"] is not None:
        depth = counted(confused["smallest_depth"], "layer")
    elif test == "gwl" and scan.periodic_depth:
        depth = f"no depth up to {scan.periodic_depth}"
    else:
        depth = "no depth"
    if len(scan.by_cutoff) == 1:
        return depth
    if confused["smallest_cutoff"] is None:
        return f"{depth} at this cutoff; no listed cutoff"
    return f"{depth} at this cutoff; cutoff {confused['smallest_cutoff']:g} Å"


def _has_collisions(summary: AtCutoff, test: str, scan: Expressivity) -> bool:
    atoms_collide = scan.forces and summary["rmse_floors"][test]
    return bool(summary["colliding_frames"][test] or atoms_collide)


def _cutoff_row(summary: AtCutoff, tests: list[str], scan: Expressivity) -> list[str]:
    hops = summary["hops"]
    needs = [f"{need['order']}, {need['layers']}" for need in summary["needs"]]
    row = [
        f"{summary['cutoff']:g} Å",
        f"{summary['neighbours']:.1f}",
        percentage(summary["share_in_pieces"]),
        f"{hops['median']} (at most {hops['max']})",
        "; ".join(needs) or "none do",
    ]
    for test in tests:
        entry = counted(summary["colliding_frames"][test], "frame")
        floor = summary["rmse_floors"][test]
        if floor:
            entry += f", floor {scan.amount(floor)}"
        row.append(entry)
    return row
