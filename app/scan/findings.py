"""A scan's findings. Each lists its worst cases, shows a few of them, and counts the rest."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

from app.geometry.graph import Graph, Pair
from app.geometry.motion import rotated
from app.oracle.bound import Bound
from app.oracle.hierarchy import TESTS
from app.report.blocks import Finding, Kind, Structure, Structures, notes
from app.report.structures import difference, turned_alike, twins, widest_view
from app.report.wording import counted, first_few, in_mev, listed, needs_phrase, some_of, spans
from app.scan.result import Confusion, GraphScan, Scan, Twist

SHOWN = 3  # cases of one finding, which keeps the page of any data set small


def of_structures(scan: Scan, graph_of: Callable[[int], Graph]) -> list[Finding]:
    """`graph_of` takes a frame's number, where the test frames follow the training frames."""
    cases = _Cases(scan, graph_of, 2 * max(scan.within, scan.coarsest_tolerance))
    checks = (
        _bad_frames,
        _leaks,
        _duplicates,
        _near_duplicates,
        _suspects,
        _states,
        _twists,
        _collisions,
        _forces,
    )
    found = [finding for check in checks for finding in check(scan, cases)]
    return [*_skipped(scan), *found, *notes(scan.notes)]


def of_graphs(scan: GraphScan, graph_of: Callable[[int], Graph]) -> list[Finding]:
    cases = _Cases(scan, graph_of, None)
    gave_up = "Some graphs count as different only because the search for a match gave up."
    found = [*_exact_leaks(scan, cases), *_duplicates(scan, cases), *_collisions(scan, cases)]
    return [*_skipped(scan), *found, *notes([gave_up] if scan.undecided else [])]


def shown_tests(scan: Scan | GraphScan) -> list[tuple[str, Confusion]]:
    """GWL(0) is IGWL, which is there already."""
    return [(key, found) for key, found in scan.tests.items() if TESTS[key].message_order != 0]


def telling_classes(found: Confusion) -> list[int]:
    """The classes that hold more than duplicates, with the widest spread of labels first."""
    classes = [i for i, structures in enumerate(found["distinct_structures"]) if structures > 1]
    spreads = found["label_spreads"]
    return sorted(classes, key=lambda i: -spreads[i]) if spreads else classes


@dataclass(frozen=True)
class _Cases:
    scan: Scan | GraphScan
    graph_of: Callable[[int], Graph]
    within: float | None  # Å between two frames that match; None for graphs without positions

    def labelled(self, frames: Sequence[int]) -> tuple[list[str], list[Graph]]:
        """Copies, so that the result does not hold on to the whole data set."""
        size, graphs = self.scan.frames, map(deepcopy, map(self.graph_of, frames))
        labels = [f"test frame {i - size}" if i >= size else f"frame {i}" for i in frames]
        return labels, list(graphs)

    def twins(self, caption: str, frames: Sequence[int]) -> Structures:
        if self.within is None:
            return Structures(caption, partial(turned_alike, *self.labelled(frames[:2])))
        return twins(caption, *self.labelled(frames[:2]), self.within)

    def unlike(self, caption: str, frames: Sequence[int]) -> Structures:
        """Two different structures of a class, which may hold duplicates too."""
        copies = next((some for some in self.scan.duplicates if frames[0] in some), frames[:1])
        other = min(set(frames) - set(copies), default=frames[-1])
        labels, (first, second) = self.labelled([frames[0], other])
        if not isinstance(scan := self.scan, Scan):
            return difference(caption, Pair((first, second)), Bound("wl", 1), labels)
        pair = Pair((first, second), tolerance=scan.coarsest_tolerance, rounded=True)
        bound = Bound("gwl", scan.periodic_depth or 1, scan.group, cutoff=scan.cutoff)
        return difference(caption, pair, bound, labels)


def _finding(key: str, kind: Kind, head: str, lines: list[str], shown: list) -> Finding:
    return Finding(key, kind, "\n".join([head, *first_few(lines)]), shown)


def _skipped(scan: Scan | GraphScan) -> Iterator[Finding]:
    if scan.skipped:
        head = f"Skipped {counted(len(scan.skipped), 'unreadable file')}:"
        reasons = first_few([entry["reason"] for entry in scan.skipped], most=20)
        yield Finding("skipped", Kind.WARNING, "\n".join([head, *reasons]))


def _bad_frames(scan: Scan, cases: _Cases) -> Iterator[Finding]:
    yield from (Finding("labels", Kind.WARNING, text) for text in scan.label_warnings)
    lines: list[str] = []
    shown: list[Structures] = []
    for bad in scan.bad_frames:
        lines.append(f"{'test ' * bad['is_test']}frame {bad['frame']}: {bad['reason']}")
        if len(shown) < SHOWN:
            [label], [graph] = cases.labelled([bad["frame"] + scan.frames * bad["is_test"]])
            seen = [Structure(label, rotated(graph, widest_view(graph)))]
            shown.append(Structures(f"{lines[-1][0].upper()}{lines[-1][1:]}.", seen.copy))
    if lines:
        text = "\n".join(["Bad frames, the worst first:", *first_few(lines, most=20)])
        yield Finding("bad_frames", Kind.WARNING, text, shown)


def _exact_leaks(scan: Scan | GraphScan, cases: _Cases) -> Iterator[Finding]:
    if pairs := [(one["test_frame"], one["training_frame"]) for one in scan.repeats or []]:
        head = f"Test frames that repeat a training frame: {len(pairs):,}"
        lines = [f"test {test} = training {training}" for test, training in pairs]
        shown = [cases.twins("One structure.", (scan.frames + i, j)) for i, j in pairs[:SHOWN]]
        yield _finding("repeats", Kind.WARNING, head, lines, shown)


def _leaks(scan: Scan, cases: _Cases) -> Iterator[Finding]:
    yield from _exact_leaks(scan, cases)
    exact = {one["test_frame"] for one in scan.repeats or []}
    near = [one for one in scan.near_repeats or [] if one["test_frame"] not in exact]
    near.sort(key=lambda one: one["distance"])
    if rows := [(one["test_frame"], one["training_frame"], one["distance"]) for one in near]:
        head = f"Test frames that nearly repeat a training frame, the closest first: {len(rows):,}"
        lines = [f"test {i} is {d:.2g} Å from training {j}" for i, j, d in rows]
        shown = [cases.twins(f"{d:.2g} Å apart.", (scan.frames + i, j)) for i, j, d in rows[:SHOWN]]
        yield _finding("near_repeats", Kind.WARNING, head, lines, shown)


def _duplicates(scan: Scan | GraphScan, cases: _Cases) -> Iterator[Finding]:
    if largest := sorted(scan.duplicates, key=len, reverse=True):
        head = f"True duplicates: {counted(len(largest), 'class', 'classes')}"
        if isinstance(scan, Scan) and scan.label:
            head += f", RMSE floor {scan.amount(scan.duplicates_rmse_floor)}"
        shown = [cases.twins("One structure.", frames) for frames in largest[:2]]
        yield _finding("duplicates", Kind.WARNING, head, _listed(largest), shown)


def _near_duplicates(scan: Scan, cases: _Cases) -> Iterator[Finding]:
    if scan.near_duplicates and scan.near_duplicates != scan.duplicates:
        largest = sorted(scan.near_duplicates, key=len, reverse=True)
        shown = [cases.twins(f"Two of a group of {len(some):,}.", some) for some in largest[:2]]
        head = "The largest groups of near-duplicates:"
        yield _finding("near_duplicates", Kind.WARNING, head, _listed(largest), shown)


def _suspects(scan: Scan, cases: _Cases) -> Iterator[Finding]:
    lines, shown = [], []
    for pair in scan.suspect_labels:
        frames = pair["frame"], pair["other_frame"] + (scan.frames if pair["other_is_test"] else 0)
        difference = scan.amount(pair["label_difference"])
        gap = f"{pair['distance']:.2g} Å apart, and {difference} in {scan.label}"
        lines.append(f"{listed(cases.labelled(frames)[0])}: {gap}")
        shown.append(cases.twins(f"{gap}.", frames))
    if lines:
        head = "Their shapes differ too little to explain their labels, so check these labels:"
        yield _finding("suspect_labels", Kind.WARNING, head, lines, shown[:SHOWN])


def _states(scan: Scan, cases: _Cases) -> Iterator[Finding]:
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
        yield _finding("charge_and_spin", Kind.BLIND_SPOT, head, _listed(classes), shown)


def _twists(scan: Scan, cases: _Cases) -> Iterator[Finding]:
    for twist in scan.twists:
        blind = [
            f"At {row['cutoff']:g} Å, "
            + (f"seeing it needs {needs_phrase(needs)}." if needs else "no network sees it.")
            for row, needs in zip(scan.by_cutoff, twist["needs"], strict=True)
            if not needs or needs[0]["order"]
        ]
        [label], [graph] = cases.labelled([twist["frame"]])
        seen = [Structure(label, rotated(graph, widest_view(graph)), twist["atoms"])]
        shown = Structures("", seen.copy, "Rings mark the two ends of the twist's axis.")
        kind = Kind.BLIND_SPOT if twist["is_clear"] else Kind.NOTE
        sentence = twist_sentence(twist, scan.label, scan.label_unit)
        yield Finding("twist", kind, " ".join([sentence, *blind]), [shown])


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


def _collisions(scan: Scan | GraphScan, cases: _Cases) -> Iterator[Finding]:
    """One finding for all the tests that confuse the same frames.

    Among structures, plain WL is left out: it confuses all conformers of a molecule.
    """
    alike: dict[str, list[str]] = {}
    for test, found in shown_tests(scan):
        if (chosen := telling_classes(found)) and (test != "wl" or isinstance(scan, GraphScan)):
            alike.setdefault(str([found["classes"][i] for i in chosen]), []).append(test)
    for tests in alike.values():
        found, names = scan.tests[tests[0]], listed([TESTS[test].name for test in tests])
        chosen, spreads = telling_classes(found), found["label_spreads"]
        lines = _listed([found["classes"][i] for i in chosen])
        if spreads:
            amount = scan.amount if isinstance(scan, Scan) else "{:.3g}".format
            widths = (f"{scan.label} spread {amount(spreads[i])}" for i in chosen)
            lines = [f"{line}: {width}" for line, width in zip(lines, widths, strict=True)]
        shown = [cases.unlike(f"Two that look the same to {names}.", found["classes"][chosen[0]])]
        head = f"Different structures that look the same to {names}:"
        yield _finding(tests[0], Kind.BLIND_SPOT, head, lines, shown)


def _forces(scan: Scan, cases: _Cases) -> Iterator[Finding]:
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
    shown = Structures("", make, "Rings mark two atoms with the same surroundings.")
    yield _finding("forces", Kind.BLIND_SPOT, head, lines, [shown])


def _listed(classes: Sequence[Sequence[int]]) -> list[str]:
    return [f"frames {spans(frames, most=8)}" for frames in classes]
