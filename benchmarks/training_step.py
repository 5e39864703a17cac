"""One Adam step of our TFN and MACE beside NequIP's, at equal width, depth and order."""

from functools import partial

import numpy as np
import torch
from torch_geometric.data import Batch

from app.config.composer import run_config
from app.config.schema import ModelConfig
from app.families.kchains import kchains
from app.geometry.graph import Graph
from app.geometry.neighbours import connect
from app.subjects.batching import to_batch
from app.subjects.building import build_network
from benchmarks.inputs import molecule
from benchmarks.timing import seconds

WIDTH, LAYERS, ORDER = 16, 3, 2
ROUNDS = 30
NEQUIP = {"target": "examples/nequip_adapter.py:NequIP", "num_layers": LAYERS, "l_max": ORDER}


def step(network: torch.nn.Module, optimiser: torch.optim.Optimizer, batch: Batch) -> None:
    optimiser.zero_grad()
    network(batch).square().mean().backward()
    optimiser.step()


def main() -> None:
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    molecules = [molecule(rng) for _ in range(8)]
    batches = {
        "two 6-node chains": kchains(4).graphs,
        "eight 27-atom molecules at 5 Å": [
            connect(Graph.from_arrays(m.numbers, m.positions), 5.0) for m in molecules
        ],
    }
    # Without `parity`, NequIP has our irreps. Its default has twice as many, and is slower.
    models = {"NequIP": ModelConfig.read(NEQUIP | {"parity": False})}
    for name in ("tfn", "mace"):
        models[name] = run_config(f"model={name}", f"model.max_ell={ORDER}").model
    for title, graphs in batches.items():
        batch, steps = to_batch(graphs, torch.float32), {}
        for name, model in models.items():
            network = build_network(model.changed(width=WIDTH, num_layers=LAYERS), 0, torch.float32)
            steps[name] = partial(
                step, network, torch.optim.Adam(network.parameters(), 1e-5), batch
            )
        # The models take turns, so that a busy moment slows all alike.
        times = np.median([[seconds(s, 1) for s in steps.values()] for _ in range(ROUNDS)], axis=0)
        print(f"{title}, {batch.num_edges:,} edges")
        for name, time in zip(steps, times, strict=True):
            print(f"  {name:<8}{1000 * time:7.1f} ms  {time / times[0]:.2f} of NequIP")


if __name__ == "__main__":
    main()
