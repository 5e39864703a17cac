"""What MACE's training step costs for each atom and each edge, as `app/limits/costs.py` has it.

python -m benchmarks.step_costs
"""

import time
import timeit
from itertools import product

import numpy as np
import torch
from ase.build import bulk

from app.config.composer import run_config
from app.geometry.graph import Graph
from app.geometry.neighbours import connect
from app.limits.costs import model_keys
from app.linear.ladder.rungs import LAYERS, ORDERS_AND_BODIES, Rung
from app.memory import collect_seldom, keep_freed_memory
from app.subjects.batching import to_batch
from app.subjects.energy import EnergyModel
from app.subjects.energy_calibration import Calibration

CUTOFFS = (3.0, 5.0)  # Å; silicon has 4 and 28 neighbours within them
FRAMES, REPEATS = 4, 7


def step(rung: Rung, graph: Graph) -> tuple[float, int, int]:
    """The CPU seconds of the fastest step on energies and forces, with its atoms and edges."""
    batch = to_batch(FRAMES * [connect(graph, rung.cutoff)], torch.float32)
    config = run_config(*model_keys(rung)).model.changed(max_radius=rung.cutoff)
    model = EnergyModel(
        config, Calibration(rung.cutoff, 1.0, batch.num_edges / batch.num_nodes, {14: 0.0})
    )
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.Adam(weights, 1e-5, fused=True)

    def train() -> None:
        optimiser.zero_grad()
        energy, forces = model(batch)[:2]
        (energy.square().mean() + forces.square().mean()).backward(inputs=weights)
        optimiser.step()

    seconds = min(timeit.repeat(train, timer=time.process_time, number=1, repeat=REPEATS))
    return seconds, batch.num_nodes, batch.num_edges


def main() -> None:
    torch.set_num_threads(1)
    collect_seldom()
    keep_freed_memory()
    crystal = bulk("Si", cubic=True).repeat(2)
    crystal.rattle(0.05)
    graph = Graph.from_arrays(crystal.numbers, crystal.positions, lattice=crystal.cell)
    for layers, angles in product(LAYERS, ORDERS_AND_BODIES):
        steps = np.array([step(Rung(cutoff, layers, *angles), graph) for cutoff in CUTOFFS])
        of_an_atom, of_an_edge = 1e6 * np.linalg.solve(steps[:, 1:], steps[:, 0])
        print(f"    {(layers, *angles)}: ({of_an_atom:.0f}, {of_an_edge:.1f}),", flush=True)


if __name__ == "__main__":
    main()
