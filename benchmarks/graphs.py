"""The tests on tuples and subgraphs: python -m benchmarks.graphs FOLDER

The folder holds graph8c.g6, and BREC's categories as brec_NAME.g6 with a pair on every two lines.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import ase
import networkx as nx
import numpy as np

from app.files.reading import read_frames
from app.oracle.colours.joint import JointGraph
from app.oracle.colours.steps import first_all_apart
from app.oracle.verdicts import run_requested
from app.scan.reading.topology import sparse_wl
from benchmarks.timing import run_command, seconds

TESTS = ("wl", "nwl_1_2", "nwl_2_1", "nwl_3_1", "fwl_2")


def brec(folder: Path) -> None:
    files = sorted(folder.glob("brec_*.g6"))
    graphs = {file.stem[5:]: [frame.graph for frame in read_frames(file)] for file in files}
    for test in TESTS:
        started, counts = time.process_time(), {}
        for name, listed in graphs.items():
            pairs = zip(listed[::2], listed[1::2], strict=True)
            counts[name] = sum(is_separated(pair, test) for pair in pairs)
        print(
            f"{test}: {counts}, {sum(counts.values())} in {time.process_time() - started:.1f} CPU s"
        )


def is_separated(pair: tuple, test: str) -> bool:
    steps = (
        sparse_wl(pair) if test == "wl" else run_requested(JointGraph(pair, "O3", 0), [test])[test]
    )
    return first_all_apart(steps) is not None


def graph8c(folder: Path) -> None:
    ours = [frame.graph for frame in read_frames(folder / "graph8c.g6")]
    theirs, iterations = nx.read_graph6(folder / "graph8c.g6"), len(sparse_wl(ours)) - 1
    with warnings.catch_warnings(action="ignore"):
        hashing = seconds(lambda: [nx.weisfeiler_lehman_graph_hash(graph) for graph in theirs])
    own = seconds(lambda: sparse_wl(ours))
    print(
        f"wl on graph8c: {own:.2f} s for up to {iterations} iterations, {hashing / own:.1f} times "
        "faster than networkx's hash at its default of 3"
    )


def complete_graphs() -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "pair.xyz"))
        # A set plus another, and minus it, have the same distances: the test has to iterate.
        one, other = rng.normal(scale=9, size=(20, 1, 3)), rng.normal(scale=9, size=(15, 3))
        for sign in (1, -1):
            ase.Atoms("C300", (one + sign * other).reshape(-1, 3)).write(path, append=True)
        wall, memory = run_command("compare", path, "--cutoff", "200", "--tests", "fwl_2")
    print(f"compare with fwl_2 on two complete graphs of 300 atoms: {wall:.1f} s, {memory:.0f} MB")


if __name__ == "__main__":
    brec(Path(sys.argv[1]))
    graph8c(Path(sys.argv[1]))
    complete_graphs()
