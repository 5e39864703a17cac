"""The part of a scan's report on what models confuse, and on cutoff and depth."""

from app.oracle.hierarchy import TESTS
from app.oracle.scan.results import AtCutoff, Confusion, Scan
from app.report.wording import TEST_NAMES, aligned, counted, first_few, indented, spans

SHOWN_TESTS = ("igwl_2", "gwl")  # the weakest that sees geometry, and the strongest


def collision_lines(scan: Scan) -> list[str]:
    """Plain WL is left out: it confuses all conformers of a molecule."""
    depth = "any depth" if scan.layers is None else counted(scan.layers, "layer")
    if scan.layers is None and scan.periodic_depth:
        depth += f" (GWL up to {scan.periodic_depth})"
    setting = f"cutoff {scan.cutoff:g} Å and {depth}"
    tests = {key: found for key, found in scan.tests.items() if key != "wl" and _real(found)}
    undecided = ", ".join(TEST_NAMES[test] for test in scan.undecided)
    closing = [f"Undecided, as too costly at this cutoff: {undecided}."] if undecided else []
    clear = [key for key, found in scan.tests.items() if TESTS[key].on_request and not _real(found)]
    closing += [f"None collide under {', '.join(TEST_NAMES[key] for key in clear)}."] * bool(clear)
    if not tests:
        return [
            f"No two different structures collide at {setting}.",
            "Distances alone tell all of them apart.",
            *closing,
            *_forces(scan),
        ]
    has_floors = scan.label is not None and scan.forces is None
    rows = [["test", "classes", "frames", *["RMSE floor"] * has_floors, "removed by"]]
    alike: dict[str, list[str]] = {}
    for test, found in tests.items():
        classes = [found["classes"][i] for i in _real(found)]
        counts = f"{len(classes):,}", f"{sum(map(len, classes)):,}"
        floor = [f"{found['rmse_floor']:.3g}"] if has_floors else []
        rows.append([TEST_NAMES[test], *counts, *floor, _remedy(test, found, scan)])
        alike.setdefault("\n".join(_classes(found, scan.label)), []).append(TEST_NAMES[test])
    lines = [f"Collisions between different structures, at {setting}:", *indented(aligned(rows))]
    for listing, names in alike.items():
        lines += [f"{', '.join(names)}:", listing]
    return [*lines, *closing, *_forces(scan)]


def cutoff_lines(scan: Scan) -> list[str]:
    if len(scan.by_cutoff) == 1:
        return []
    rows = sorted(scan.by_cutoff, key=lambda row: row["cutoff"])
    tests = [test for test in SHOWN_TESTS if any(_matters(row, test, scan) for row in rows)]
    table = [
        [
            "cutoff",
            "neighbours",
            "in pieces",
            "hops across",
            *(f"{TEST_NAMES[t]} collides" for t in tests),
        ]
    ]
    for row in rows:
        hops = f"{row['hops']['median']} (at most {row['hops']['max']})"
        shape = f"{row['neighbours']:.1f}", _share(row["share_in_pieces"]), hops
        table.append([f"{row['cutoff']:g} Å", *shape, *(_collides(row, test) for test in tests)])
    return indented(aligned(table))


def advice_lines(scan: Scan) -> list[str]:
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
        even = "even " * (len(scan.by_cutoff) > 1)
        deeper = " or more --layers" if scan.periodic_depth and not advice["separates_all"] else ""
        lines = [
            f"Advice: try a larger cutoff{deeper}, since {even}at {cutoff} {' and '.join(faults)}."
        ]
    else:
        lines = [f"Advice: {cutoff} keeps the frames whole and apart."]
    lines.append(f"At {cutoff}, it takes {layers} to see across a typical frame.")
    if len(scan.by_cutoff) == 1:
        lines[-1] += " To compare cutoffs, list several."
    if row["smallest_depths"]["igwl_2"] is None and advice["separates_all"]:
        lines.append(
            "Distances alone are not enough there, so choose a model that sees angles or more."
        )
    return lines


def _forces(scan: Scan) -> list[str]:
    if (forces := scan.forces) is None:
        return []
    reach = "at any depth" if forces["hops"] is None else f"out to {counted(forces['hops'], 'hop')}"
    if not forces["classes"]:
        return [f"No two atoms with the same surroundings {reach} have forces of different sizes."]
    lines = [
        f"  spread {spread:.3g}: "
        + ", ".join(f"atom {a} of frame {f}" for f, a in atoms[:3])
        + (f" and {len(atoms) - 3:,} more" if len(atoms) > 3 else "")
        for atoms, spread in zip(forces["classes"], forces["spreads"], strict=True)
    ]
    return [
        f"The RMSE floor on {scan.label} is {forces['rmse_floor']:.3g} an atom, from atoms "
        f"with the same surroundings {reach}:",
        *first_few(lines),
    ]


def _matters(row: AtCutoff, test: str, scan: Scan) -> bool:
    return bool(row["colliding_frames"][test] or (scan.forces and row["rmse_floors"][test]))


def _collides(row: AtCutoff, test: str) -> str:
    floor = row["rmse_floors"][test]
    return counted(row["colliding_frames"][test], "frame") + (
        f", floor {floor:.3g}" if floor else ""
    )


def _share(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}".replace(".0%", "%")


def _remedy(test: str, found: Confusion, scan: Scan) -> str:
    depth, cutoff = found["smallest_depth"], found["smallest_cutoff"]
    remedy = "no depth" if depth is None else counted(depth, "layer")
    if depth is None and test == "gwl" and scan.periodic_depth:
        remedy += f" up to {scan.periodic_depth}"
    if len(scan.by_cutoff) == 1:
        return remedy
    other = "no listed cutoff" if cutoff is None else f"cutoff {cutoff:g} Å"
    return f"{remedy} at this cutoff; {other}"


def _real(found: Confusion) -> list[int]:
    """The classes that hold more than duplicates."""
    return [i for i, structures in enumerate(found["distinct_structures"]) if structures > 1]


def _classes(found: Confusion, label: str | None) -> list[str]:
    chosen, spreads = _real(found), found["label_spreads"]
    if spreads is None:
        return first_few([f"  frames {spans(found['classes'][i])}" for i in chosen])
    chosen.sort(key=lambda i: -spreads[i])
    return first_few(
        [f"  frames {spans(found['classes'][i])}: {label} spread {spreads[i]:.3g}" for i in chosen]
    )
