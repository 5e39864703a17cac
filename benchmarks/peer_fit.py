"""A peer's network, trained for `benchmarks.convergence` in a plain loop with no validation.

It has the settings of mace-torch's tutorials: AMSGrad at 0.01, batches of 5, a moving average of
0.99, gradients clipped to 10, and forces that weigh 100 times the energy of an atom.
"""

import json
import sys
import time
from copy import deepcopy

import numpy as np
import torch

from app.memory import collect_seldom, keep_freed_memory
from app.subjects.batching import to_batch
from benchmarks.peers import PEERS, Size

MARKS = (2.5, 5, 10, 20, 40)  # CPU seconds
BATCH_SIZE = 5


def collated(frames: list) -> tuple:
    graphs, energies, forces = zip(*frames, strict=True)
    labels = (torch.tensor(np.array(part)).float() for part in (energies, np.vstack(forces)))
    return to_batch(graphs, torch.float32), *labels


def curve(name: str, training: list, test: list) -> list[float]:
    """The forces' RMSE on the `test` frames at each mark. A frame is a graph and its two labels."""
    everything, _, forces = collated(training)
    scale = forces.square().mean().sqrt()
    elements = everything.z.unique().tolist()
    model, predict = PEERS[name](Size(), elements, everything.num_edges / everything.num_nodes)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.Adam(weights, 0.01, amsgrad=True)
    average = [weight.detach().clone() for weight in weights]
    rng = np.random.default_rng(0)
    errors = []
    seconds = 0.0
    step = 0
    while len(errors) < len(MARKS):
        started = time.process_time()
        batch, energies, forces = collated(
            [training[n] for n in rng.choice(len(training), BATCH_SIZE)]
        )
        predicted = predict(batch)
        loss = ((scale * predicted[0] - energies) / batch.ptr.diff()).square().mean()
        loss = loss + 100 * (scale * predicted[1] - forces).square().mean()
        optimiser.zero_grad()
        loss.backward(inputs=weights)
        torch.nn.utils.clip_grad_norm_(weights, 10)
        optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_(average, weights, max(0.01, 9 / (10 + step)))
        step += 1
        seconds += time.process_time() - started
        if seconds >= MARKS[len(errors)]:
            trained = deepcopy(model.state_dict())
            with torch.no_grad():
                torch._foreach_copy_(weights, average)
            batches = [collated([frame]) for frame in test]
            misses = [scale * predict(batch)[1].detach() - forces for batch, _, forces in batches]
            errors.append(float(torch.cat(misses).square().mean().sqrt()))
            model.load_state_dict(trained)
    return errors


if __name__ == "__main__":
    torch.set_num_threads(1)
    collect_seldom()
    keep_freed_memory()
    frames = torch.load(sys.argv[2], weights_only=False)  # which `convergence` has just written
    print(json.dumps(curve(sys.argv[1], **frames)))
