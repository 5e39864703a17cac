"""The part of a scan's report on what models confuse, and on the cutoff and depth to choose."""

from collections.abc import Iterator

from app.oracle.hierarchy import TESTS
from app.report.blocks import Block, Table, Text
from app.report.wording import counted, needs_phrase
from app.scan.expressivity.findings import shown_tests, telling_classes
from app.scan.expressivity.result import AtCutoff, Confusion, Expressivity

SHOWN_TESTS = ("igwl_2", "gwl")  # the weakest that sees geometry, and the strongest


def collision_blocks(scan: Expressivity) -> list[Block]:
    depth = "any depth" if scan.layers is None else counted(scan.layers, "layer")
    if scan.layers is None and scan.periodic_depth:
        depth += f" (GWL up to {scan.periodic_depth})"
    setting, has_floors = f"cutoff {scan.cutoff:g} Å and {depth}", scan.label and not scan.forces
    rows, clear, lines = [], [], []
    for test, found in shown_tests(scan.tests):
        classes = [found["classes"][i] for i in telling_classes(found)]
        if classes and test != "wl":
            counts = f"{len(classes):,}", f"{sum(map(len, classes)):,}"
            floor = [scan.amount(found["rmse_floor"])] if has_floors else []
            rows.append([TESTS[test].name, *counts, *floor, _remedy(test, found, scan)])
        elif not TESTS[test].by_default:
            clear.append(TESTS[test].name)
    if not rows:
        lines.append(
            f"No two different structures collide exactly at {setting}. Any noise is enough for "
            "that, so it does not show that a model can learn their labels."
        )
    if undecided := ", ".join(TESTS[test].name for test in scan.undecided):
        lines.append(f"Undecided, as too costly at this cutoff: {undecided}.")
    if clear:
        lines.append(f"None collide under {', '.join(clear)}.")
    header = ["test", "classes", "frames", *(["RMSE floor"] if has_floors else []), "removed by"]
    return [
        Table(header, rows, f"Collisions between different structures, at {setting}"),
        Text(lines),
    ]


def cutoff_table(scan: Expressivity) -> Table:
    by_cutoff = sorted(scan.by_cutoff, key=lambda row: row["cutoff"])
    tests = [test for test in SHOWN_TESTS if any(_matters(row, test, scan) for row in by_cutoff)]
    header, rows = ["cutoff", "neighbours", "in pieces", "hops across"], []
    for row in by_cutoff if len(by_cutoff) > 1 else ():
        hops = f"{row['hops']['median']} (at most {row['hops']['max']})"
        shape = f"{row['neighbours']:.1f}", _share(row["share_in_pieces"]), hops
        needs = "; ".join(f"{one['order']}, {one['layers']}" for one in row["needs"]) or "none do"
        collisions = (_collides(row, test, scan) for test in tests)
        rows.append([f"{row['cutoff']:g} Å", *shape, needs, *collisions])
    header += ["least tensor order, layers", *(f"{TESTS[test].name} collides" for test in tests)]
    return Table(header, rows)


def advice_lines(scan: Expressivity) -> list[str]:
    advice = scan.advice
    row = next(row for row in scan.by_cutoff if row["cutoff"] == advice["cutoff"])
    cutoff, layers = f"{advice['cutoff']:g} Å", counted(advice["layers"], "layer")
    faults = []
    if not advice["keeps_frames_whole"]:
        faults.append(f"{_share(row['share_in_pieces'])} of the frames fall into pieces")
    if not advice["separates_all"]:
        depth = f" of up to {counted(scan.periodic_depth, 'hop')}" if scan.periodic_depth else ""
        faults.append(f"some different structures look the same to every network{depth}")
    if faults:
        even = "even " if len(scan.by_cutoff) > 1 else ""
        deeper = " or more --layers" if scan.periodic_depth and not advice["separates_all"] else ""
        lines = [
            f"Advice: try a larger cutoff{deeper}, since {even}at {cutoff} {' and '.join(faults)}."
        ]
    else:
        lines = [f"Advice: take at least {cutoff}, which keeps the frames whole and apart."]
    if scan.twists:
        lines = [*_for_the_labels(scan), *(lines if faults else [])]
    lines.append(f"At {cutoff}, it takes {layers} to see across a typical frame.")
    if len(scan.by_cutoff) == 1:
        lines[-1] += " To compare cutoffs, list several."
    if scan.label:
        lines.append(
            "These are lower limits. gwl advise finds the setting that the labels are worth."
        )
    if scan.twists:
        return lines
    if any(need["order"] for need in row["needs"]):
        lines.append(f"Keeping its frames apart there needs {needs_phrase(row['needs'])}.")
    elif row["smallest_depths"]["igwl_2"] is None and advice["separates_all"]:
        lines.append(
            "Distances alone are not enough there, so choose a model that sees angles or more."
        )
    return lines


def _for_the_labels(scan: Expressivity) -> Iterator[str]:
    if not any(twist["is_clear"] for twist in scan.twists):
        yield "Advice: the evidence is weak. The labels may vary along a twist that needs tensors."
        return
    for row in sorted(scan.by_cutoff, key=lambda row: row["cutoff"]):
        at = f"Advice: at {row['cutoff']:g} Å,"
        if row["needs"] and not row["needs"][0]["order"]:
            layers = counted(row["needs"][0]["layers"], "layer")
            yield f"{at} the twists show without tensors, from {layers} on."
        elif row["needs"]:
            yield f"{at} fitting the labels needs {needs_phrase(row['needs'])}."
        else:
            yield f"{at} no tensor order or depth can fit the labels. Take a larger cutoff."


def _matters(row: AtCutoff, test: str, scan: Expressivity) -> bool:
    return bool(row["colliding_frames"][test] or (scan.forces and row["rmse_floors"][test]))


def _collides(row: AtCutoff, test: str, scan: Expressivity) -> str:
    floor = row["rmse_floors"][test]
    return counted(row["colliding_frames"][test], "frame") + (
        f", floor {scan.amount(floor)}" if floor else ""
    )


def _share(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}".replace(".0%", "%")


def _remedy(test: str, found: Confusion, scan: Expressivity) -> str:
    depth, cutoff = found["smallest_depth"], found["smallest_cutoff"]
    remedy = "no depth" if depth is None else counted(depth, "layer")
    if depth is None and test == "gwl" and scan.periodic_depth:
        remedy += f" up to {scan.periodic_depth}"
    if len(scan.by_cutoff) == 1:
        return remedy
    other = "no listed cutoff" if cutoff is None else f"cutoff {cutoff:g} Å"
    return f"{remedy} at this cutoff; {other}"
