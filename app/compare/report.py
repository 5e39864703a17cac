"""A comparison as a report: what it means for models, and then the evidence."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from math import ceil, floor, log10

import numpy as np
from ase.data import chemical_symbols
from ase.formula import Formula

from app.compare.networks import Networks, networks
from app.compare.result import Comparison
from app.geometry.graph import Graph, Pair
from app.oracle.hierarchy import TESTS, in_order
from app.oracle.refinements.fwl import MAX_NODES
from app.oracle.verdicts import PairVerdicts
from app.report.blocks import (
    Block,
    Cell,
    Facts,
    Finding,
    Findings,
    Kind,
    Report,
    State,
    Structures,
    Table,
    Text,
    notes,
)
from app.report.result import Result
from app.report.structures import turned_alike, twins
from app.report.wording import (
    GROUP_NAMES,
    counted,
    is_open,
    listed,
    needs_phrase,
    spans,
    spelled,
    when,
)
from app.stored import unstored

MAP_SHOWN = 24


@dataclass(frozen=True)
class ComparisonResult(Comparison, Result):
    file_name = "compare.json"

    pair: Pair = unstored()
    judged: PairVerdicts = unstored()

    @cached_property
    def networks(self) -> Networks:
        return networks(self.pair, self.judged)

    @cached_property
    def findings(self) -> list[Finding]:  # type: ignore[override]
        remarks = notes(self.notes)
        if self.undecided and self.pair.has_positions:
            remarks += notes(["The undecided tests are too costly here. A smaller --cutoff helps."])
        if not self.pair.has_positions or self.same_structure or self.verdicts["gwl"] == 0:
            return remarks
        if loose := self.networks.loose:
            text = (
                f"The bounds of {listed(loose)} allow it, but know no tensor order and are loose. "
                "gwl audit with pairs= measures whether a network can."
            )
            remarks = notes([text]) + remarks
        texts = list(_unable(self.networks, self.periodic_depth or 0))
        blind = Finding("networks", Kind.BLIND_SPOT, " ".join(texts), [self._structures()])
        return [blind, *remarks] if texts else remarks

    def report(self) -> Report:
        edges = "edges as listed" if self.cutoff is None else f"cutoff {self.cutoff:g} Å"
        settings = f"Group {GROUP_NAMES[self.group]}, {edges}, tolerance {self.tolerance:g} Å"
        if not self.pair.has_positions:
            settings = "Without positions, the geometric tests do not apply."
        about = [
            (side, "; ".join(filter(None, [_described(graph), origin])))
            for side, graph, origin in zip("AB", self.pair.graphs, self.pair.origins, strict=True)
        ]
        about.append(("Tests", settings))
        shown = [] if self.texts(Kind.BLIND_SPOT) else [self._structures()]
        evidence = _verdicts(self), Text(_evidence(self)), Facts(about)
        blocks: list[Block] = [Findings(self.findings), *shown, *evidence]
        return Report(f"Comparison: {self.pair.name}", self._answer(), blocks)

    def _answer(self) -> list[str]:
        if not self.pair.has_positions:
            return [_without_positions(self, max(map(len, self.pair.graphs)))]
        if self.verdicts["isomorphic"]:
            models = f"no {GROUP_NAMES[self.group]}-invariant model"
            return [f"They are one structure: {models} can tell them apart.", *_hints(self)]
        if self.same_structure:
            return _in_another_cell(self.pair)
        if self.verdicts["gwl"] == 0:
            return ["They differ in composition, which any model can see."]
        lines = [*_verdict(self), *_hints(self), *_able(self.networks)]
        if self.judged.joint.vectors is not None:
            lines.append("None of the built-in networks reads their node vectors.")
        return [*lines, *_first_difference(self)]

    def _structures(self) -> Structures:
        origins = zip("AB", self.pair.origins, strict=True)
        labels = [f"{side}: {origin}" if origin else side for side, origin in origins]
        if self.same_structure and self.pair.has_positions:
            return twins("", labels, self.pair.graphs, 2 * self.tolerance)
        return Structures("", partial(turned_alike, labels, self.pair.graphs, self.differing_atoms))


def _verdicts(result: ComparisonResult) -> Table:
    same = {True: "yes", False: "no", None: "undecided"}[result.verdicts.get("isomorphic")]  # type: ignore[index]
    rows: list[list[str | Cell]] = []
    for key in in_order([*TESTS, *result.verdicts]):
        test = TESTS[key]
        if key in result.verdicts:
            depth = result.periodic_depth if is_open(result.verdicts, key) else None
            text = when(result.verdicts[key], depth)
            state = State.NEUTRAL if result.verdicts[key] is None else State.GOOD
            rows.append([test.name, Cell(text, state), test.sees])
        elif test.by_default and result.pair.has_positions:
            text = "undecided" if key in result.undecided else "undefined"
            rows.append([test.name, text, test.sees])
    return Table(["test", "tells them apart", "sees"], rows, f"Isomorphic: {same}")


def _without_positions(result: Comparison, nodes: int) -> str:
    verdicts = result.verdicts
    if verdicts.get("isomorphic"):
        return "They are one graph: no model can tell them apart."
    if verdicts["wl"] is not None:
        return f"An ordinary GNN can tell them apart with {counted(verdicts['wl'], 'layer')}."
    able = [TESTS[key].name for key in TESTS if verdicts.get(key) is not None]
    if able:
        return (
            f"No ordinary GNN can tell them apart. A network as strong as {' or '.join(able)} can."
        )
    untried = [
        f"fwl_{k}" for k, most in MAX_NODES.items() if nodes <= most and f"fwl_{k}" not in verdicts
    ]
    advice = f" Try --tests {','.join(untried)}." if untried else ""
    return f"No ordinary GNN can tell them apart, nor can any test that was run.{advice}"


def _in_another_cell(pair: Pair) -> list[str]:
    sizes = dict(zip("AB", map(len, pair.graphs), strict=True))
    small, large = sorted(sizes, key=sizes.__getitem__)
    ratio = Fraction(sizes[large], sizes[small])
    if ratio == 1:
        return ["They are the same structure. Only the cell or the box around it differs."]
    if ratio.denominator == 1:
        holds = f"the cell of {large} holds {spelled(ratio.numerator)} of {small}'s"
    else:
        many, few = spelled(ratio.numerator), spelled(ratio.denominator)
        holds = f"{few} cells of {large} hold as much as {many} of {small}"
    return [
        f"They are the same crystal: {holds}.",
        "The verdicts are for the cells as given, since a summed readout counts the atoms.",
    ]


def _described(graph: Graph) -> str:
    noun = "atom" if graph.has_positions else "node"
    parts = [counted(len(graph), noun), counted(graph.edge_index.shape[1] // 2, "edge")]
    if not graph.has_positions:
        return ", ".join(parts)
    if graph.z.min() > 0 and graph.z.max() < len(chemical_symbols):
        counts = {chemical_symbols[z]: int(n) for z, n in enumerate(np.bincount(graph.z)) if n}
        parts.insert(0, Formula.from_dict(counts).format("hill"))
    periodic = f"periodic in {counted(len(graph.lattice), 'direction')}"
    return ", ".join([*parts, periodic if graph.periodic else "not periodic"])


def _verdict(result: Comparison) -> list[str]:
    if result.verdicts["gwl"] is None and result.periodic_depth is None:
        return [
            "To tell them apart, take a larger --cutoff.",
            "They differ only in how unconnected parts lie to each other.",
        ]
    return [" ".join(["They are different structures.", *_needed(result)])]


def _first_difference(result: Comparison) -> Iterator[str]:
    verdicts = result.verdicts
    if verdicts["gwl"] is None or result.undecided:
        return
    first = next(key for key in TESTS if verdicts.get(key) == verdicts["gwl"])
    order = f", and takes body order {first[-1]}" if first in ("igwl_3", "igwl_4") else ""
    yield f"The first difference lies in {TESTS[first].sees}{order}."


def _needed(result: Comparison) -> Iterator[str]:
    order = result.harmonic_order or 0
    if order > 1:
        yield (
            f"Telling them apart needs 1 layer, and tensor order {order} in a layer that sums "
            "spherical harmonics. No tensor need pass between layers."
        )
    elif result.needs:
        yield f"Telling them apart needs {needs_phrase(result.needs)}."


def _able(networks: Networks) -> Iterator[str]:
    options = [
        f"{counted(layers, 'layer')} of {listed(names, 'or')}{words and ' with ' + words}"
        for (layers, words), names in sorted(networks.able.items())
    ]
    if options:
        yield f"Of the built-in networks, take at least {'; or '.join(options)}."


def _unable(networks: Networks, depth: int) -> Iterator[str]:
    able = {name for names in networks.able.values() for name in names}
    if networks.unknown:
        reach = counted(depth, "hop")
        yield f"{listed(networks.unknown)} cannot within {reach}; --layers looks further."
    if never := [name for name in networks.never if name not in able]:
        yield f"{listed(never)} never can."
    if as_set := [name for name in networks.never if name in able]:
        yield f"With their default settings, {listed(as_set)} never can."
    if coarse := networks.too_coarse:
        yield (
            f"One layer of {listed(coarse, 'or')} cannot at its default tensor order, and no "
            "bound says whether more layers help."
        )


def _evidence(result: Comparison) -> list[str]:
    if result.differing_atoms is not None:
        iteration = when(result.verdicts.get("gwl", result.verdicts["wl"]))
        first, second = (spans(atoms) or "none" for atoms in result.differing_atoms)
        head = f"Atoms whose neighbourhoods first differ, {iteration}, counted from 0:"
        return [head, f"  A: {first}", f"  B: {second}"]
    if (fit := result.alignment) is None:
        return []
    pairs = [f"{a}→{b}" for a, b in enumerate(fit["atom_map"][:MAP_SHOWN])]
    more = " … (all in --json)" if len(fit["atom_map"]) > MAP_SHOWN else ""
    rows = np.round(np.column_stack([fit["rotation"], fit["translation"]]), 6) + 0.0
    return [
        f"B = rotation · A + translation, to within {fit['error']:.1e} Å an atom:",
        *("  {:10.6f} {:10.6f} {:10.6f}   {:+.6f}".format(*row) for row in rows),
        f"Atom map from A to B, counted from 0: {' '.join(pairs)}{more}",
    ]


def _hints(result: Comparison) -> list[str]:
    if result.mirror_images:
        return ["They are mirror images: the same under O(3), and different under SO(3)."]
    if result.near_match is None:
        return []
    step = 10 ** (floor(log10(result.near_match["error"])) - 1)
    looser = f"--tolerance {ceil(result.near_match['error'] / step) * step:.2g}"
    how = " as mirror images, under O(3)," if result.near_match["mirrored"] else ""
    return [f"They would match{how} at a looser tolerance: {looser}"]
