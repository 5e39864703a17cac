"""`gwl compare` in words."""

from fractions import Fraction
from math import ceil, floor, log10
from typing import Any

import numpy as np
from ase.data import chemical_symbols
from ase.formula import Formula

from app.geometry.graph import Graph, Pair
from app.oracle.compare.comparison import Comparison
from app.oracle.hierarchy import TESTS
from app.oracle.refinements.fwl import MAX_NODES
from app.report.wording import GROUP_NAMES, TEST_NAMES, counted, listed, spans, spelled, when

MAP_SHOWN = 24


def comparison_lines(pair: Pair, result: Comparison, needs: Any) -> list[str]:
    edges = "edges as listed" if result.cutoff is None else f"cutoff {result.cutoff:g} Å"
    settings = f"Group {GROUP_NAMES[result.group]}, {edges}, tolerance {result.tolerance:g} Å"
    answer = {True: "yes", False: "no", None: "undecided"}[result.verdicts.get("isomorphic")]  # type: ignore[index]
    lines = [
        *(f"{side}: {_described(graph)}" for side, graph in zip("AB", pair.graphs, strict=True)),
        settings if pair.has_positions else "Without positions, the geometric tests do not apply.",
        "",
        f"{'isomorphic':<13}{answer}",
    ]
    for key, test in TESTS.items():
        if key not in result.verdicts and (test.on_request or not pair.has_positions):
            continue
        verdict = when(result.verdicts[key]) if key in result.verdicts else "undefined"
        if key in result.undecided:
            verdict = "undecided"
        if key == "gwl" and _only_up_to_depth(result):
            verdict = f"not by iteration {result.periodic_depth}"
        lines.append(f"{test.name:<13}{verdict:<20}sees {test.sees}")
    if not pair.has_positions:
        return [*lines, "", _without_positions(result, max(map(len, pair.graphs)))]
    notes = [f"Note: {note}" for note in result.notes]
    if result.undecided:
        notes.append("Note: The undecided tests are too costly here. A smaller --cutoff helps.")
    if result.same_structure and not result.verdicts["isomorphic"]:
        return [*lines, "", *_in_another_cell(pair), *notes]
    return [
        *lines,
        "",
        *_meaning(result, needs),
        *_evidence(result),
        *_hints(result),
        *notes,
    ]


def _without_positions(result: Comparison, nodes: int) -> str:
    verdicts = result.verdicts
    if verdicts.get("isomorphic"):
        return "They are one graph: no model can tell them apart."
    if verdicts["wl"] is not None:
        return f"An ordinary GNN can tell them apart with {counted(verdicts['wl'], 'layer')}."
    able = [TEST_NAMES[key] for key in TESTS if verdicts.get(key) is not None]
    if able:
        return (
            f"No ordinary GNN can tell them apart. A network as strong as {' or '.join(able)} can."
        )
    untried = [
        f"fwl_{k}" for k, most in MAX_NODES.items() if nodes <= most and f"fwl_{k}" not in verdicts
    ]
    advice = f" Try --tests {','.join(untried)}." if untried else ""
    return f"No ordinary GNN can tell them apart, nor can any test above.{advice}"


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


def _only_up_to_depth(result: Comparison) -> bool:
    undecided = result.verdicts["gwl"] is None and not result.verdicts["isomorphic"]
    return undecided and result.periodic_depth is not None


def _meaning(result: Comparison, needs: Any) -> list[str]:
    verdicts, group = result.verdicts, GROUP_NAMES[result.group]
    if verdicts["isomorphic"]:
        return [f"They are one structure: no {group}-invariant model can tell them apart."]
    if verdicts["gwl"] == 0:
        return ["They differ in composition, which any model can see."]
    lines = []
    if needs.without_vectors:
        lines.append("None of the built-in networks reads their node vectors.")
    if needs.layers:
        by_depth: dict[int, list[str]] = {depth: [] for depth in sorted(needs.layers.values())}
        for name, depth in needs.layers.items():
            by_depth[depth].append(name)
        depths = [
            f"{counted(n, 'layer')} of {listed(names, 'or')}" for n, names in by_depth.items()
        ]
        lines.append(f"By their bounds, telling them apart needs at least {'; or '.join(depths)}.")
    if needs.unknown:
        reach = counted(result.periodic_depth or 0, "hop")
        lines.append(f"{listed(needs.unknown)} cannot within {reach}; --layers looks further.")
    if needs.never:
        lines.append(f"{listed(needs.never)} never can.")
    if verdicts["gwl"] is None and result.periodic_depth is None:
        lines.append(
            "They differ only in how unconnected parts lie to each other. A larger --cutoff "
            "would join the parts."
        )
    elif verdicts["gwl"] is not None and not result.undecided:
        first = next(key for key in TESTS if verdicts.get(key) == verdicts["gwl"])
        order = f", and takes body order {first[-1]}" if first in ("igwl_3", "igwl_4") else ""
        lines.append(f"The first difference lies in {TESTS[first].sees}{order}.")
    return lines


def _evidence(result: Comparison) -> list[str]:
    if result.differing_atoms is not None:
        iteration = when(result.verdicts["gwl"])
        return [
            f"Atoms whose neighbourhoods first differ, {iteration}, counted from 0:",
            *(
                f"  {s}: {spans(a) or 'none'}"
                for s, a in zip("AB", result.differing_atoms, strict=True)
            ),
        ]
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
