"""The test error of the forces against the CPU time of training, on one thread.

python -m benchmarks.convergence [--peers PYTHON_WITH_MACE_TORCH] TRAINING_FILE,TEST_FILE…

MACE has width 16, order 2, 2 layers and 5 Å. It is trained by the default recipe and by plain Adam.
Validation counts as training. `--peers` adds NequIP and mace-torch of that size, for one seed.
"""

import json
import subprocess
import sys
import time
from argparse import ArgumentParser
from copy import deepcopy
from dataclasses import replace
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from lightning import Callback, Trainer

from app.config.composer import run_config
from app.memory import collect_seldom, keep_freed_memory
from app.training.tasks.energy.data import EnergyDataModule
from app.training.tasks.energy.regressor import EnergyRegressor
from app.training.tasks.energy.task import EnergyTask
from app.training.trainer import fit_for_a_score
from benchmarks.peer_fit import MARKS

ADAM = {"optimizer": "adam", "lr": 0.01, "batch_size": 8, "average": 0.99}
ADAM |= {"energy_delay": 0, "pull": 0.0}
SEEDS = 3
MOST_TEST_FRAMES = 100


class Curve(Callback):
    """Scores the averaged weights at each of the `MARKS`, with the clock stopped."""

    def __init__(self, task: EnergyTask) -> None:
        self.task = task
        self.errors: list[float] = []

    def on_train_start(self, *_: Any) -> None:
        self.started = time.process_time()

    def on_train_batch_end(self, trainer: Trainer, module: EnergyRegressor, *_: Any) -> None:
        stopped = time.process_time()
        if len(self.errors) == len(MARKS) or stopped - self.started < MARKS[len(self.errors)]:
            return
        weights = deepcopy(module.state_dict())
        module.load_state_dict(module.patience.kept_state(module))
        self.errors.append(self.task.errors(test_frames(self.task)).forces_rmse)
        module.train().load_state_dict(weights)
        trainer.should_stop = len(self.errors) == len(MARKS)
        self.started += time.process_time() - stopped


def test_frames(task: EnergyTask) -> np.ndarray:
    numbers = task.plan.split.test
    return numbers[:: 1 + (len(numbers) - 1) // MOST_TEST_FRAMES]


def ours(task: EnergyTask, recipe: dict[str, Any], seed: int) -> list[float]:
    task.module = EnergyRegressor(**task.module.hparams | {"recipe": recipe, "seed": seed})
    plan = task.plan
    data = EnergyDataModule(plan.batches, plan.split, plan.record, recipe["batch_size"], seed)
    curve = Curve(task)
    training = replace(task.training, trainer=task.training.trainer | {"max_epochs": -1})
    fit_for_a_score(task.module, data, training, callbacks=[curve])
    return curve.errors


def peer(task: EnergyTask, name: str, python: str) -> list[float]:
    plan = task.plan
    parts = {"training": plan.split.training, "test": test_frames(task)}
    frames = {
        part: [
            (plan.batches.graph(n), plan.batches.energies[n], plan.frames[n].labels.forces)
            for n in numbers
        ]
        for part, numbers in parts.items()
    }
    with TemporaryDirectory() as folder:
        torch.save(frames, f"{folder}/frames.pt")
        command = [python, "-W", "ignore", "-m", "benchmarks.peer_fit", name, f"{folder}/frames.pt"]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def seconds_to(error: float, errors: list[float]) -> float:
    """Between two marks the curve is taken as a power law. It is at most the last mark."""
    least_so_far = np.minimum.accumulate(errors)
    return float(np.exp(np.interp(-np.log(error), -np.log(least_so_far), np.log(MARKS))))


def show(name: str, errors: Any) -> None:
    print(f"  {name:<11}", *(f"{1000 * error:5.0f}" for error in errors), flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--peers")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    collect_seldom()
    keep_freed_memory()
    print(f"  {'CPU s':<11}", *(f"{mark:5g}" for mark in MARKS))
    shares = []
    for files in arguments.files:
        training, test = files.split(",")
        words = f"data=labelled data.path={training} data.test_path={test} data.stress_key=none"
        task = EnergyTask(run_config("model=mace", "model.num_layers=2", *words.split()))
        default = dict(task.module.hparams["recipe"])
        print(training)
        by_adam = [ours(task, default | ADAM, seed) for seed in range(SEEDS)]
        by_default = [ours(task, default, seed) for seed in range(SEEDS)]
        show("Adam", np.mean(by_adam, axis=0))
        show("default", np.mean(by_default, axis=0))
        if arguments.peers:
            show("NequIP", peer(task, "nequip", sys.executable))
            show("mace-torch", peer(task, "mace-torch", arguments.peers))
        for slow, fast in zip(by_adam, by_default, strict=True):
            shares.append(seconds_to(slow[-1], fast) / MARKS[-1])
        print(f"  The default takes {geometric_mean(shares[-SEEDS:]):.2f} of Adam's time.")
    print(f"Over all sets and seeds it takes {geometric_mean(shares):.2f}.")


if __name__ == "__main__":
    main()
