"""One Adam step on energies and forces, beside NequIP and mace-torch of the same size.

python -m benchmarks.force_step 3BPA_FILE PYTHON_WITH_MACE_TORCH
"""

import json
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import torch
from ase.build import bulk
from ase.io import read
from torch import nn

from app.geometry.graph import Graph
from app.geometry.neighbours import connect
from app.memory import collect_seldom, keep_freed_memory, use_huge_pages
from app.subjects.batching import to_batch
from benchmarks.peers import PEERS, Predict, Size
from benchmarks.timing import seconds

OURS = ("tfn", "mace")
STEPS = 8


def ours(
    name: str, size: Size, elements: list[int], neighbours: float
) -> tuple[nn.Module, Predict]:
    from app.config.composer import run_config
    from app.subjects.energy import EnergyModel
    from app.subjects.energy_calibration import Calibration

    settings = {"width": size.width, "num_layers": size.layers, "max_ell": size.order}
    config = run_config(f"model={name}").model.changed(**settings, max_radius=size.cutoff)
    config = config.changed(normalise=False) if name == "tfn" else config
    model = EnergyModel(
        config, Calibration(size.cutoff, 1.0, neighbours, dict.fromkeys(elements, 0.0))
    )
    return model, lambda batch: model(batch)[:2]


def structures(system: str, molecules: str) -> list[Graph]:
    if system == "3BPA":
        return [Graph.from_arrays(one.numbers, one.positions) for one in read(molecules, ":8")]
    crystal = bulk("Si", cubic=True).repeat(round((int(system[2:]) / 8) ** (1 / 3)))
    crystal.rattle(0.05)
    return [Graph.from_arrays(crystal.numbers, crystal.positions, lattice=crystal.cell)]


def measure(name: str, system: str, size: Size, molecules: str) -> tuple[float, float]:
    """The seconds of the fastest step, and the peak MB of the tensors that a step makes."""
    torch.set_num_threads(1)
    batch = to_batch(
        [connect(g, size.cutoff) for g in structures(system, molecules)], torch.float32
    )
    about = size, batch.z.unique().tolist(), batch.num_edges / batch.num_nodes
    model, predict = PEERS[name](*about) if name in PEERS else ours(name, *about)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.Adam(weights, 1e-5, fused=True)

    def step() -> None:
        optimiser.zero_grad()
        energy, forces = predict(batch)
        (energy.square().mean() + forces.square().mean()).backward(inputs=weights)
        optimiser.step()

    fastest = seconds(step, STEPS)
    with torch.profiler.profile(profile_memory=True) as profile:
        step()
    events = [one for one in profile.profiler.kineto_results.events() if one.name() == "[memory]"]
    held = np.cumsum([one.nbytes() for one in sorted(events, key=lambda one: one.start_ns())])
    return fastest, held.max() / 2**20


def in_its_own_process(python: str, name: str, system: str, size: Size, molecules: str) -> list:
    arguments = json.dumps([name, system, vars(size), molecules])
    command = [python, "-W", "ignore", "-m", "benchmarks.force_step", arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if name in PEERS and "NotImplementedError" in done.stderr:  # as mace-torch at order 4
        return [np.nan, np.nan, "cannot"]
    done.check_returncode()
    return json.loads(done.stdout.splitlines()[-1])


def main(molecules: str, python_with_mace: str) -> None:
    use_huge_pages()  # for the peers too
    cases = [(system, Size(order)) for system in ("3BPA", "Si64") for order in (1, 2, 3, 4)]
    cases += [(system, Size(layers=3)) for system in ("3BPA", "Si64")]
    cases += [("Si512", Size()), ("Si64", replace(Size(), cutoff=7.0)), ("3BPA", Size(width=64))]
    for system, size in cases:
        found = {
            name: in_its_own_process(
                python_with_mace if name == "mace-torch" else sys.executable,
                name,
                system,
                size,
                molecules,
            )
            for name in (*PEERS, *OURS)
        }
        fastest = np.nanmin([found[name][0] for name in PEERS])
        print(f"{system}, {size}", flush=True)
        for name, (time, memory, release) in found.items():
            share = f"{1000 * time:7.0f} ms {time / fastest:5.2f}"
            print(f"  {name:<11}{release:<8}{share} {memory:6.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        collect_seldom()
        keep_freed_memory()
        name, system, size, molecules = json.loads(sys.argv[1])
        release = version(name if name in PEERS else "gwl-lab")
        print(json.dumps([*measure(name, system, Size(**size), molecules), release]))
    else:
        main(*sys.argv[1:])
