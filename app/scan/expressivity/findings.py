"""The findings on what models cannot tell apart."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from app.oracle.bound import Bound
from app.oracle.hierarchy import TESTS
from app.report.blocks import Finding, Kind, Listing, Structures, notes
from app.report.structures import turned_alike
from app.report.wording import counted, in_mev, listed, needs_phrase, some_of
from app.scan.cases import Cases, frame_lists, listed_finding
from app.scan.expressivity.result import (
    STANDARD_ERRORS,
    ConfusedFrames,
    Expressivity,
    Forces,
    Twist,
)
from app.scan.expressivity.twist_ends import both_ends

HIGHEST_BARRIER = 3.0  # eV, as of a double bond. A larger limit on a twist's cost says nothing


def of_expressivity(scan: Expressivity, cases: Cases) -> Iterator[Finding]:
    """The findings on twists, on frames that collide, and on atoms that do."""
    for twist in scan.twists:
        yield _twist(twist, scan, cases)

    def spread_phrase(spread: float) -> str:
        return f"{scan.label} spread {scan.amount(spread)}"

    bound = Bound("gwl", scan.periodic_depth or 1, scan.group, cutoff=scan.cutoff)
    draw = partial(cases.unlike, bound=bound, tolerance=scan.coarsest_tolerance)
    # Plain WL is left out, as it confuses all conformers of a molecule.
    tests = {key: confused for key, confused in scan.tests.items() if key != "wl"}
    yield from collisions(tests, cases, draw, spread_phrase)

    if scan.forces is not None:
        yield from _forces(scan.forces, scan, cases)


def shown_tests(tests: Mapping[str, ConfusedFrames]) -> dict[str, ConfusedFrames]:
    """All the tests but GWL(0), which is IGWL and is there already."""
    return {key: confused for key, confused in tests.items() if TESTS[key].message_order != 0}


def colliding_classes(confused: ConfusedFrames) -> list[list[int]]:
    """The classes that hold more than duplicates, with the widest spread of labels first."""
    return [confused["classes"][place] for place in _places_of_collisions(confused)]


def _places_of_collisions(confused: ConfusedFrames) -> list[int]:
    sizes = confused["distinct_structures"]
    places = [place for place, structures in enumerate(sizes) if structures > 1]
    spreads = confused["label_spreads"]
    if spreads:
        places.sort(key=lambda place: -spreads[place])
    return places


def collisions(
    tests: Mapping[str, ConfusedFrames],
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
    tests_by_classes: dict[str, list[str]] = {}
    for key, confused in shown_tests(tests).items():
        classes = colliding_classes(confused)
        if classes:
            tests_by_classes.setdefault(str(classes), []).append(key)

    for keys in tests_by_classes.values():
        confused = tests[keys[0]]
        classes = colliding_classes(confused)
        lines = frame_lists(classes)
        spreads = confused["label_spreads"]
        if spreads:
            for row, place in enumerate(_places_of_collisions(confused)):
                lines[row] += f": {spread_phrase(spreads[place])}"
        names = listed([TESTS[key].name for key in keys])
        head = f"Different structures that look the same to {names}:"
        shown = [draw(f"Two that look the same to {names}.", classes[0])]
        listing = cases.of_groups(keys[0], classes)
        yield listed_finding(keys[0], Kind.BLIND_SPOT, head, lines, shown, listing)


def _twist(twist: Twist, scan: Expressivity, cases: Cases) -> Finding:
    sentences = [twist_sentence(twist, scan.label, scan.label_unit)]
    for summary, needs in zip(scan.by_cutoff, twist["needs"], strict=True):
        if not needs:
            sentences.append(f"At {summary['cutoff']:g} Å, no network sees it.")
        elif needs[0]["order"] > 0:
            sentences.append(f"At {summary['cutoff']:g} Å, seeing it needs {needs_phrase(needs)}.")
    [label], [graph] = cases.labelled([twist["frame"]])
    kind = Kind.BLIND_SPOT if twist["is_clear"] else Kind.NOTE
    return Finding("twist", kind, " ".join(sentences), both_ends(twist, graph, label))


def twist_sentence(twist: Twist, label: str | None, unit: str | None) -> str:
    """Say how much a label varies along a twist, and what shows that.

    Args:
        twist: As the scan found it.
        label: The label's name, which is used if it is no energy.
        unit: Its unit, if that is known.
    """
    first, last = twist["atoms"]
    motion = f"the twist of {twist['kind']} (atoms {first} and {last} of frame {twist['frame']})"
    is_by_torque = twist["evidence"] == "forces"
    is_energy = is_by_torque or unit == "eV"

    def amount(value: float) -> str:
        if is_energy:
            return f"{in_mev(value)} meV"
        return f"{value:.2g} {unit or ''}".rstrip()

    if not twist["is_clear"]:
        most = twist["cost"] + STANDARD_ERRORS * twist["cost_error"]
        sentence = f"The labels neither show nor rule out that they vary along {motion}"
        if is_energy and most > HIGHEST_BARRIER:
            return f"{sentence}."
        return f"{sentence}, by up to {amount(most)}."
    evidence = "the torque about it" if is_by_torque else "a fit of the labels"
    name = "energy" if is_energy else label
    return f"By {evidence}, {motion} changes the {name} by {amount(twist['cost'])} RMS."


def _forces(forces: Forces, scan: Expressivity, cases: Cases) -> Iterator[Finding]:
    reach = "at any depth"
    if forces["hops"] is not None:
        reach = f"out to {counted(forces['hops'], 'hop')}"
    alike_atoms = f"atoms with the same surroundings {reach}"
    if not forces["classes"]:
        yield from notes([f"No two {alike_atoms} have forces of different sizes."])
        return

    floor = scan.amount(forces["rmse_floor"])
    head = f"The RMSE floor on {scan.label} is {floor} an atom, from {alike_atoms}:"
    lines = []
    for members, spread in zip(forces["classes"], forces["spreads"], strict=True):
        names = [f"atom {atom} of frame {frame}" for frame, atom in members]
        lines.append(f"spread {scan.amount(spread)}: {some_of(names, 3)}")

    two_members = forces["classes"][0][:2]
    labels, graphs = cases.labelled([frame for frame, _ in two_members])
    marked_atoms = [[atom] for _, atom in two_members]
    draw = partial(turned_alike, labels, graphs, marked_atoms)
    shown = Structures("", draw, "two atoms with the same surroundings")
    listing = _atom_listing(forces, cases)
    yield listed_finding("forces", Kind.BLIND_SPOT, head, lines, [shown], listing)


def _atom_listing(forces: Forces, cases: Cases) -> Listing:
    frames = []
    atoms = []
    groups = []
    for group, members in enumerate(forces["classes"]):
        for frame, atom in members:
            frames.append(frame)
            atoms.append(atom)
            groups.append(group)
    more = {"atom": atoms, "group": groups}
    return cases.listing("All these atoms", "forces", {"": frames}, more)
