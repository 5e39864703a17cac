"""The scan of graphs without positions, which have edges of their own and no near misses."""

from collections.abc import Sequence

import numpy as np

from app.errors import InputError
from app.geometry.graph import Array, Graph
from app.oracle.colours.hashing import combine, first_members, numbered, shared_classes
from app.oracle.colours.joint import JointGraph
from app.oracle.verdicts import run_requested
from app.oracle.without_positions import are_isomorphic, node_invariants
from app.scan.duplicates.result import Repeat
from app.scan.expressivity.cutoffs import Confusions
from app.scan.reading.dataset import Inputs
from app.scan.reading.topology import sparse_wl
from app.scan.result import GraphScan

MAX_GRAPHS = 300_000


def read_graphs(inputs: Inputs, skip_unreadable: bool) -> tuple[list[Graph], Array]:
    """The graphs, and the number of each one's source."""
    found = []
    for source, entry in inputs.numbered_entries():
        try:
            graph = entry.frame().graph
        except InputError as error:
            if not skip_unreadable:
                raise
            inputs.unreadable.setdefault(source, str(error))
            continue
        if graph.has_positions:
            raise InputError(f"{entry.place} has positions, and the first graph has none.")
        found.append((graph, source))
        if len(found) > MAX_GRAPHS:
            raise InputError(f"The limit is {MAX_GRAPHS:,} graphs without positions.")
    kept = [(graph, source) for graph, source in found if source not in inputs.unreadable]
    return [graph for graph, _ in kept], np.array([source for _, source in kept], int)


def scan_graphs(
    inputs: Inputs,
    graphs: list[Graph],
    sources: Array,
    tests: Sequence[str],
    layers: int | None,
    labels: Array | None,
) -> GraphScan:
    size = int(np.count_nonzero(sources < inputs.training_items))
    histories = {"wl": sparse_wl(graphs)} | run_requested(JointGraph(graphs, "O3", 0.0), tests)
    copy_of, is_decided = _first_copies(
        graphs, combine(*(steps[-1] for steps in histories.values()))
    )
    distinct = np.unique(copy_of[:size])
    by_test = {test: steps[:, distinct] for test, steps in histories.items()}
    confusions = Confusions(
        {0: by_test}, numbered(copy_of[:size]), np.zeros(size, int), layers, labels, {}
    )
    has_test = len(inputs.items) > inputs.training_items
    repeats: list[Repeat] = [
        {"test_frame": frame, "training_frame": copy}
        for frame, copy in enumerate(copy_of[size:].tolist())
        if copy < size
    ]
    return GraphScan(
        frames=size,
        sources=inputs.sources(sources[:size]),
        layers=layers,
        label=None if labels is None else "label",
        duplicates=[members.tolist() for members in shared_classes(copy_of[:size])],
        tests={
            test: confusions.confusion(0, test) | {"smallest_cutoff": None} for test in histories
        },
        repeats=repeats if has_test else None,
        test_frames=len(graphs) - size if has_test else None,
        test_sources=inputs.sources(sources[size:]) if has_test else None,
        undecided=[] if is_decided else ["isomorphic"],
        skipped=inputs.skipped(),
    )


def _first_copies(graphs: list[Graph], colours: Array) -> tuple[Array, bool]:
    """For each graph the first that is isomorphic to it, and whether no search gave up."""
    copy_of, is_decided = np.arange(len(graphs)), True
    for members in shared_classes(first_members(colours)):
        invariants = dict(zip(members, node_invariants([graphs[i] for i in members]), strict=True))
        leaders: list[int] = []
        for one in members:
            for leader in leaders:
                same = are_isomorphic(
                    graphs[one], graphs[leader], [invariants[one], invariants[leader]]
                )
                is_decided &= same is not None
                if same:
                    copy_of[one] = leader
                    break
            else:
                leaders.append(one)
    return copy_of, is_decided
