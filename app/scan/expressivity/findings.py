"""The findings on what models cannot tell apart."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from app.oracle.bound import Bound
from app.oracle.hierarchy import TESTS
from app.report.blocks import Finding, Kind, Structures, notes
from app.report.structures import turned_alike
from app.report.wording import counted, in_mev, listed, needs_phrase, some_of
from app.scan.cases import Cases, frame_lists, listed_finding
from app.scan.expressivity.result import Confusion, Expressivity, Twist
from app.scan.expressivity.twist_ends import both_ends


def of_expressivity(scan: Expressivity, cases: Cases) -> Iterator[Finding]:
    """Plain WL is left out, as it confuses all conformers of a molecule."""
    yield from _twists(scan, cases)
    bound = Bound("gwl", scan.periodic_depth or 1, scan.group, cutoff=scan.cutoff)
    draw = partial(cases.unlike, bound=bound, tolerance=scan.coarsest_tolerance)
    tests = {key: confusion for key, confusion in scan.tests.items() if key != "wl"}
    yield from collisions(
        tests, cases, draw, lambda spread: f"{scan.label} spread {scan.amount(spread)}"
    )
    yield from _forces(scan, cases)


def shown_tests(tests: Mapping[str, Confusion]) -> list[tuple[str, Confusion]]:
    """GWL(0) is IGWL, which is there already."""
    return [(key, confusion) for key, confusion in tests.items() if TESTS[key].message_order != 0]


def telling_classes(found: Confusion) -> list[int]:
    """The classes that hold more than duplicates, with the widest spread of labels first."""
    classes = [i for i, structures in enumerate(found["distinct_structures"]) if structures > 1]
    spreads = found["label_spreads"]
    return sorted(classes, key=lambda i: -spreads[i]) if spreads else classes


def collisions(
    tests: Mapping[str, Confusion],
    cases: Cases,
    draw: Callable[[str, Sequence[int]], Structures],
    spread_phrase: Callable[[float], str],
) -> Iterator[Finding]:
    """One finding for all the tests that confuse the same frames.

    Args:
        tests: What each test confuses.
        cases: Lists the frames.
        draw: Takes a caption and the frames of a class.
        spread_phrase: Words the spread of a class's labels.
    """
    alike: dict[str, list[str]] = {}
    for test, confusion in shown_tests(tests):
        classes = [confusion["classes"][i] for i in telling_classes(confusion)]
        if classes:
            alike.setdefault(str(classes), []).append(test)
    for keys in alike.values():
        confusion = tests[keys[0]]
        names = listed([TESTS[key].name for key in keys])
        chosen = telling_classes(confusion)
        classes = [confusion["classes"][i] for i in chosen]
        lines = frame_lists(classes)
        spreads = confusion["label_spreads"]
        if spreads:
            widths = (spread_phrase(spreads[i]) for i in chosen)
            lines = [f"{line}: {width}" for line, width in zip(lines, widths, strict=True)]
        shown = [draw(f"Two that look the same to {names}.", classes[0])]
        head = f"Different structures that look the same to {names}:"
        listing = cases.of_groups(keys[0], classes)
        yield listed_finding(keys[0], Kind.BLIND_SPOT, head, lines, shown, listing)


def _twists(scan: Expressivity, cases: Cases) -> Iterator[Finding]:
    for twist in scan.twists:
        blind = [
            f"At {row['cutoff']:g} Å, "
            + (f"seeing it needs {needs_phrase(needs)}." if needs else "no network sees it.")
            for row, needs in zip(scan.by_cutoff, twist["needs"], strict=True)
            if not needs or needs[0]["order"]
        ]
        [label], [graph] = cases.labelled([twist["frame"]])
        shown = both_ends(twist, graph, label)
        kind = Kind.BLIND_SPOT if twist["is_clear"] else Kind.NOTE
        sentence = twist_sentence(twist, scan.label, scan.label_unit)
        yield Finding("twist", kind, " ".join([sentence, *blind]), shown)


def twist_sentence(twist: Twist, label: str | None, unit: str | None) -> str:
    first, last = twist["atoms"]
    motion = f"the twist of {twist['kind']} (atoms {first} and {last} of frame {twist['frame']})"
    is_energy = twist["evidence"] == "forces" or unit == "eV"

    def amount(value: float) -> str:
        return f"{in_mev(value)} meV" if is_energy else f"{value:.2g} {unit or ''}".rstrip()

    if not twist["is_clear"]:
        most = amount(twist["cost"] + 2 * twist["cost_error"])
        return (
            f"The labels neither show nor rule out that they vary along {motion}, by up to {most}."
        )
    source = "the torque about it" if twist["evidence"] == "forces" else "a fit of the labels"
    name = "energy" if is_energy else label
    return f"By {source}, {motion} changes the {name} by {amount(twist['cost'])} RMS."


def _forces(scan: Expressivity, cases: Cases) -> Iterator[Finding]:
    if (forces := scan.forces) is None:
        return
    reach = "at any depth" if forces["hops"] is None else f"out to {counted(forces['hops'], 'hop')}"
    if not forces["classes"]:
        same = f"atoms with the same surroundings {reach}"
        yield from notes([f"No two {same} have forces of different sizes."])
        return
    head = (
        f"The RMSE floor on {scan.label} is {scan.amount(forces['rmse_floor'])} an atom, from "
        f"atoms with the same surroundings {reach}:"
    )
    lines = [
        f"spread {scan.amount(spread)}: "
        + some_of([f"atom {atom} of frame {frame}" for frame, atom in atoms], 3)
        for atoms, spread in zip(forces["classes"], forces["spreads"], strict=True)
    ]
    frames, atoms = zip(*forces["classes"][0][:2], strict=True)
    make = partial(turned_alike, *cases.labelled(frames), [[atom] for atom in atoms])
    shown = Structures("", make, "two atoms with the same surroundings")
    members = [(group, *member) for group, each in enumerate(forces["classes"]) for member in each]
    groups, all_frames, all_atoms = zip(*members, strict=True)
    more = {"atom": all_atoms, "group": groups}
    listing = cases.listing("All these atoms", "forces", {"": all_frames}, more)
    yield listed_finding("forces", Kind.BLIND_SPOT, head, lines, [shown], listing)
