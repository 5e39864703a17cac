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
from app.scan.expressivity.confusions import Confusions
from app.scan.reading.inputs import Inputs
from app.scan.reading.topology import sparse_wl
from app.scan.result import GraphScan

MAX_GRAPHS = 300_000  # all stay in memory as objects
NO_CUTOFF = 0.0  # stands in where a cutoff is asked for


def read_graphs(inputs: Inputs, skip_unreadable: bool) -> tuple[list[Graph], Array]:
    """Read all graphs, and return them with the number of each one's source.

    A file that fails part of the way is left out whole.
    """
    graphs = []
    sources = []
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
        graphs.append(graph)
        sources.append(source)
        if len(graphs) > MAX_GRAPHS:
            raise InputError(f"The limit is {MAX_GRAPHS:,} graphs without positions.")
    kept = [number for number, source in enumerate(sources) if source not in inputs.unreadable]
    return [graphs[number] for number in kept], np.array(sources, int)[kept]


def measure_graphs(
    inputs: Inputs,
    graphs: list[Graph],
    sources: Array,
    further_tests: Sequence[str],
    layers: int | None,
    labels: Array | None,
) -> GraphScan:
    """Find the isomorphic graphs, and those that each test confuses.

    Args:
        inputs: The files and graphs that the user gave.
        graphs, sources: From `read_graphs`: the training graphs, followed by the test graphs.
        further_tests: The keys of tests to run besides WL.
        layers: The model's depth, or None for any depth.
        labels: `[training graphs]`, if there are any.
    """
    size = int(np.count_nonzero(sources < inputs.training_items))
    histories = {"wl": sparse_wl(graphs)}
    histories |= run_requested(JointGraph(graphs, "O3", 0.0), further_tests)
    final_colours = [steps[-1] for steps in histories.values()]
    copy_of, is_decided = _first_copies(graphs, combine(*final_colours))

    distinct = np.unique(copy_of[:size])
    confusions = Confusions(
        histories={NO_CUTOFF: {test: steps[:, distinct] for test, steps in histories.items()}},
        structure_of=numbered(copy_of[:size]),
        state=np.zeros(size, int),
        layers=layers,
        labels=labels,
        force_floors={},
    )
    tests = {}
    for test in histories:
        tests[test] = confusions.confused_frames(NO_CUTOFF, test)
        tests[test]["smallest_cutoff"] = None

    repeats = None
    test_frames = None
    test_sources = None
    if len(inputs.items) > inputs.training_items:
        repeats = _repeats(copy_of, size)
        test_frames = len(graphs) - size
        test_sources = inputs.sources(sources[size:])
    return GraphScan(
        frames=size,
        sources=inputs.sources(sources[:size]),
        layers=layers,
        label=None if labels is None else "label",
        duplicates=[members.tolist() for members in shared_classes(copy_of[:size])],
        tests=tests,
        repeats=repeats,
        test_frames=test_frames,
        test_sources=test_sources,
        undecided=[] if is_decided else ["isomorphic"],
        skipped=inputs.skipped(),
    )


def _repeats(copy_of: Array, training_graphs: int) -> list[Repeat]:
    repeats = []
    for test_graph, copy in enumerate(copy_of[training_graphs:].tolist()):
        if copy < training_graphs:
            repeats.append(Repeat(test_frame=test_graph, training_frame=copy))
    return repeats


def _first_copies(graphs: list[Graph], colours: Array) -> tuple[Array, bool]:
    """Search for isomorphisms among the graphs of each colour.

    Returns:
        For each graph the first that is isomorphic to it, and whether no search gave up.
    """
    copy_of = np.arange(len(graphs))
    is_decided = True
    for members in shared_classes(first_members(colours)):
        invariants = node_invariants([graphs[member] for member in members])
        invariants_of = dict(zip(members, invariants, strict=True))
        leaders: list[int] = []  # the first graph of each class so far
        for member in members:
            for leader in leaders:
                of_both = [invariants_of[member], invariants_of[leader]]
                verdict = are_isomorphic(graphs[member], graphs[leader], of_both)
                if verdict is None:
                    is_decided = False
                elif verdict:
                    copy_of[member] = leader
                    break
            else:
                leaders.append(member)
    return copy_of, is_decided
