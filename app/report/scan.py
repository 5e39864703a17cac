"""`gwl scan` in words."""

from app.oracle.scan.scanning import Confusion, Scan
from app.report.wording import GROUP_NAMES, TEST_NAMES, counted, spans

SHOWN = 5


def scan_lines(scan: Scan) -> list[str]:
    depth = "any depth" if scan.layers is None else counted(scan.layers, "layer")
    if scan.layers is None and scan.periodic_depth:
        depth += f" (GWL up to {scan.periodic_depth})"
    lines = [
        f"{counted(scan.frames, 'frame')}, counted from 0. Cutoff {scan.cutoff:g} Å, {depth}, "
        f"group {GROUP_NAMES[scan.group]}, tolerance {scan.tolerance:g} Å."
    ]
    if len(scan.sources) > 1:
        lines += [f"  from frame {s['first_frame']}: {s['path']}" for s in scan.sources]
    lines += ["", *_duplicates(scan), "", "Collisions between different structures:", *_table(scan)]
    alike: dict[str, list[str]] = {}
    for test, found in scan.tests.items():
        alike.setdefault("\n".join(_classes(found, scan.label)), []).append(TEST_NAMES[test])
    for classes, tests in alike.items():
        lines += ["", f"{', '.join(tests)}:", classes] if classes else []
    if scan.repeats is not None:
        lines += ["", f"Test frames that repeat a training frame: {len(scan.repeats) or 'none'}"]
        repeats = [
            f"  test {r['test_frame']} = training {r['training_frame']}" for r in scan.repeats
        ]
        lines += _first_few(repeats)
    return lines


def _duplicates(scan: Scan) -> list[str]:
    if not scan.duplicates:
        return ["True duplicates: none."]
    floor = f", RMSE floor {scan.duplicates_rmse_floor:.3g}" if scan.label else ""
    classes = [f"  frames {spans(frames)}" for frames in scan.duplicates]
    return [
        f"True duplicates: {counted(len(classes), 'class', 'classes')}{floor}",
        *_first_few(classes),
    ]


def _table(scan: Scan) -> list[str]:
    row = "  {:<13}{:>8}{:>9}{:>12}   {}".format
    lines = [row("test", "classes", "frames", "RMSE floor", "removed by")]
    for test, found in scan.tests.items():
        classes = [found["classes"][i] for i in _real_collisions(found)]
        floor = f"{found['rmse_floor']:.3g}" if scan.label else "no label"
        lines.append(
            row(TEST_NAMES[test], len(classes), sum(map(len, classes)), floor, _remedy(found, scan))
        )
    return lines


def _remedy(found: Confusion, scan: Scan) -> str:
    depth, cutoff = found["smallest_depth"], found["smallest_cutoff"]
    remedy = "no depth" if depth is None else counted(depth, "layer")
    if len(scan.cutoffs) == 1:
        return remedy
    return f"{remedy} at this cutoff; " + (
        "no listed cutoff" if cutoff is None else f"cutoff {cutoff:g} Å"
    )


def _real_collisions(found: Confusion) -> list[int]:
    return [i for i, structures in enumerate(found["distinct_structures"]) if structures > 1]


def _classes(found: Confusion, label: str | None) -> list[str]:
    chosen, spreads = _real_collisions(found), found["label_spreads"] or []
    if label:
        chosen.sort(key=lambda i: -spreads[i])
    return _first_few(
        [
            f"  frames {spans(found['classes'][i])}"
            + (f": {label} spread {spreads[i]:.3g}" if label else "")
            for i in chosen
        ]
    )


def _first_few(lines: list[str]) -> list[str]:
    more = [f"  and {len(lines) - SHOWN:,} more, which --json lists"] if len(lines) > SHOWN else []
    return lines[:SHOWN] + more
