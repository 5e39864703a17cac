"""How a training step's time and memory grow from 1,000 to 10,000 atoms a batch."""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import torch

from app.config.catalogue import catalogue
from app.config.composer import run_config
from app.geometry.graph import Graph
from app.geometry.neighbours import connect
from app.memory import use_huge_pages
from app.subjects.batching import to_batch
from app.subjects.building import build_network
from benchmarks.inputs import molecule
from benchmarks.timing import seconds
from benchmarks.training_step import step

CUTOFF = 2.6  # Å; short enough for GemNet's walks to fit in memory
ATOMS = (1_000, 10_000)


def measure(name: str, atoms: int) -> tuple[float, float, int]:
    """Seconds, the MB that the step adds to its process, and the edges."""
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    drawn = (molecule(rng) for _ in range(atoms // 27))
    graphs = [connect(Graph.from_arrays(one.numbers, one.positions), CUTOFF) for one in drawn]
    network = build_network(run_config(f"model={name}").model, 0, torch.float32)
    one_step = partial(step, network, torch.optim.Adam(network.parameters(), 1e-5))
    one_step(to_batch(graphs[:1], torch.float32))
    batch, before = (
        to_batch(graphs, torch.float32),
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    )
    time = seconds(partial(one_step, batch))
    return (
        time,
        (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024,
        batch.num_edges,
    )


def main() -> None:
    use_huge_pages()  # as every command does
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for name in sorted(catalogue("model").keys() - {"custom"}):
            small, large = (fresh.submit(measure, name, atoms).result() for atoms in ATOMS)
            time, memory, edges = np.divide(large, small)
            print(
                f"{name:<10}{small[0]:.3f} s to {large[0]:.2f} s (×{time:.1f}), {small[1]:.0f} MB "
                f"to {large[1]:.0f} MB (×{memory:.1f}), {large[2]:,} edges (×{edges:.1f})",
                flush=True,
            )


if __name__ == "__main__":
    main()
