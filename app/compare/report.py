"""A comparison as a report: what it means for models, and then the evidence."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from ase.data import chemical_symbols
from ase.formula import Formula

from app.compare.answer import (
    for_another_cell,
    for_different_structures,
    for_one_structure,
    for_plain_graphs,
    unable_networks,
)
from app.compare.networks import Networks, networks
from app.compare.result import PairComparison
from app.geometry.graph import Graph, Pair
from app.oracle.hierarchy import TESTS, in_order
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
from app.report.wording import GROUP_NAMES, counted, is_open, listed, spans, when
from app.stored import unstored

MAP_SHOWN = 24  # atoms of the map from A to B; the JSON has all


@dataclass(frozen=True)
class ComparisonResult(PairComparison, Result):
    """A comparison that can be printed, drawn and saved.

    Attributes:
        pair: The two structures, with their edges.
        judged: The oracle's verdicts, which can answer further questions.
    """

    file_name = "compare.json"

    pair: Pair = unstored()
    judged: PairVerdicts = unstored()
    in_equal_cells: "ComparisonResult | None" = unstored()

    @cached_property
    def networks(self) -> Networks:
        """The built-in networks, sorted by whether their bounds let them separate the pair."""
        return networks(self.pair, self.judged)

    @cached_property
    def findings(self) -> list[Finding]:  # type: ignore[override]
        """The networks that cannot separate the pair, if there are any, and then the notes."""
        remarks = notes(self.notes)
        if self.undecided and self.pair.has_positions:
            remarks += notes(["The undecided tests are too costly here. A smaller --cutoff helps."])
        if not self.pair.has_positions or self.same_structure or self.verdicts["gwl"] == 0:
            return remarks
        if self.networks.loose:
            text = (
                f"The bounds of {listed(self.networks.loose)} allow it, but know no tensor order "
                "and are loose. gwl audit with pairs= measures whether a network can."
            )
            remarks = notes([text]) + remarks
        sentences = unable_networks(self.networks, self.periodic_depth or 0)
        if not sentences:
            return remarks
        blind_spot = Finding("networks", Kind.BLIND_SPOT, " ".join(sentences), [self._structures()])
        return [blind_spot, *remarks]

    def report(self) -> Report:
        """Lay out the answer, the findings and the evidence."""
        blocks: list[Block] = [Findings(self.findings)]
        if not self.texts(Kind.BLIND_SPOT):  # such a finding shows the structures itself
            blocks.append(self._structures())
        blocks += [self._verdict_table(), Text(_evidence(self)), self._inputs()]
        return Report(f"Comparison: {self.pair.name}", self._answer(), blocks)

    def _answer(self) -> list[str]:
        if not self.pair.has_positions:
            nodes = max(len(graph) for graph in self.pair.graphs)
            return [for_plain_graphs(self, nodes)]
        if self.verdicts["isomorphic"]:
            return for_one_structure(self)
        if self.same_structure:
            return for_another_cell(self.pair)
        if self.in_equal_cells is not None:
            sizes = " and ".join(str(len(graph)) for graph in self.pair.graphs)
            return [
                f"Their cells hold {sizes} atoms of one composition. The table shows only that a "
                "sum over the atoms tells that. For the energy of an atom, the cells were also "
                "repeated to equal sizes:",
                *self.in_equal_cells._answer(),
                *self.in_equal_cells.texts(Kind.BLIND_SPOT),
            ]
        if self.verdicts["gwl"] == 0:
            return ["They differ in how many atoms of each element they have. Any model sees that."]
        has_vectors = self.judged.joint.vectors is not None
        return for_different_structures(self, self.networks, has_vectors)

    def _structures(self) -> Structures:
        labels = ["A", "B"]
        for side, origin in enumerate(self.pair.origins):
            if origin:
                labels[side] += f": {origin}"
        if self.same_structure and self.pair.has_positions:
            return twins("", labels, self.pair.graphs, 2 * self.tolerance)
        return Structures("", partial(turned_alike, labels, self.pair.graphs, self.differing_atoms))

    def _verdict_table(self) -> Table:
        rows: list[list[str | Cell]] = []
        for key in in_order([*TESTS, *self.verdicts]):
            test = TESTS[key]
            if key in self.verdicts:
                rows.append([test.name, self._verdict_cell(key), test.sees])
            elif key in self.undecided:
                rows.append([test.name, "undecided", test.sees])
            elif test.by_default and self.pair.has_positions:
                rows.append([test.name, "undefined", test.sees])

        if "isomorphic" not in self.verdicts:
            title = "Isomorphic: undecided"
        elif self.verdicts["isomorphic"]:
            title = "Isomorphic: yes"
        else:
            title = "Isomorphic: no"
        return Table(["test", "tells them apart", "sees"], rows, title)

    def _verdict_cell(self, key: str) -> Cell:
        if self.verdicts[key] is not None:
            return Cell(when(self.verdicts[key]), State.GOOD)
        if is_open(self.verdicts, key):
            return Cell(when(None, self.periodic_depth), State.NEUTRAL)
        return Cell(when(None), State.NEUTRAL)

    def _inputs(self) -> Facts:
        facts = []
        for side, graph, origin in zip("AB", self.pair.graphs, self.pair.origins, strict=True):
            description = _described(graph)
            if origin:
                description += f"; {origin}"
            facts.append((side, description))
        facts.append(("Tests", self._settings()))
        return Facts(facts)

    def _settings(self) -> str:
        if not self.pair.has_positions:
            return "Without positions, the geometric tests do not apply."
        edges = "edges as listed"
        if self.cutoff is not None:
            edges = f"cutoff {self.cutoff:g} Å"
        return f"Group {GROUP_NAMES[self.group]}, {edges}, tolerance {self.tolerance:g} Å"


def _described(graph: Graph) -> str:
    edges = counted(graph.edge_index.shape[1] // 2, "edge")
    if not graph.has_positions:
        return f"{counted(len(graph), 'node')}, {edges}"
    parts = []
    types_are_elements = graph.z.min() > 0 and graph.z.max() < len(chemical_symbols)
    if types_are_elements:
        counts = Counter(chemical_symbols[z] for z in graph.z.tolist())
        parts.append(Formula.from_dict(dict(counts)).format("hill"))
    parts += [counted(len(graph), "atom"), edges]
    if graph.periodic:
        parts.append(f"periodic in {counted(len(graph.lattice), 'direction')}")
    else:
        parts.append("not periodic")
    return ", ".join(parts)


def _evidence(result: PairComparison) -> list[str]:
    """The atoms that differ, or the motion that superimposes the structures."""
    if result.differing_atoms is not None:
        iteration = when(result.verdicts.get("gwl", result.verdicts["wl"]))
        lines = [f"Atoms whose neighbourhoods first differ, {iteration}, counted from 0:"]
        for side, atoms in zip("AB", result.differing_atoms, strict=True):
            lines.append(f"  {side}: {spans(atoms) or 'none'}")
        return lines

    alignment = result.alignment
    if alignment is None:
        return []
    matrix = "rotation"
    if np.linalg.det(alignment["rotation"]) < 0:
        matrix = "reflection"
    lines = [f"B = {matrix} · A + translation, to within {alignment['error']:.1e} Å an atom:"]
    motion = np.column_stack([alignment["rotation"], alignment["translation"]])
    for x, y, z, translation in np.round(motion, 6) + 0.0:  # adding zero makes −0.0 into 0.0
        lines.append(f"  {x:10.6f} {y:10.6f} {z:10.6f}   {translation:+.6f}")
    atom_map = " ".join(f"{a}→{b}" for a, b in enumerate(alignment["atom_map"][:MAP_SHOWN]))
    if len(alignment["atom_map"]) > MAP_SHOWN:
        atom_map += " … (all in --json)"
    lines.append(f"Atom map from A to B, counted from 0: {atom_map}")
    return lines
