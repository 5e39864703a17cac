"""Our MACE beside mace-torch on 3BPA, at the same cutoff, size and CPU time, on one thread.

python -m benchmarks.fit TRAINING_FILE TEST_FILE PYTHON_WITH_MACE_TORCH [EPOCHS_OF_THE_PEER]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from ase.io import read

WIDTH, ORDER, LAYERS, CUTOFF = 16, 2, 2, 5.0
OVERHEAD = 30  # seconds of ours that are no training, at most


def cpu_seconds(command: list[str], folder: str) -> float:
    before, one_thread = os.times(), os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run(command, check=True, capture_output=True, cwd=folder, env=one_thread)
    return sum(os.times()[2:4]) - sum(before[2:4])


def peer(training: str, test: str, python: str, epochs: str, folder: str) -> tuple[float, float]:
    """With the settings of its tutorials. It returns the seconds and the forces' RMSE."""
    irreps = "+".join(f"{WIDTH}x{ell}{'eo'[ell % 2]}" for ell in range(ORDER + 1))
    flags = (
        f"--name peer --valid_fraction 0.1 --energy_key energy --forces_key forces --E0s average "
        f"--hidden_irreps {irreps} --max_ell {ORDER} --num_interactions {LAYERS} --r_max {CUTOFF} "
        f"--batch_size 5 --max_num_epochs {epochs} --ema --ema_decay 0.99 --amsgrad --plot False "
        f"--default_dtype float32 --device cpu"
    )
    command = [python, "-m", "mace.cli.run_train", "--train_file", training, *flags.split()]
    seconds = cpu_seconds(command, folder)
    flags = "--model peer.model --output labelled.xyz --default_dtype float32"
    cpu_seconds([python, "-m", "mace.cli.eval_configs", "--configs", test, *flags.split()], folder)
    found = np.vstack([one.arrays["MACE_forces"] for one in read(f"{folder}/labelled.xyz", ":")])
    labels = np.vstack([one.get_forces() for one in read(test, ":")])
    return seconds, float(np.sqrt(np.mean((found - labels) ** 2)))


def ours(training: str, test: str, budget: float, folder: str) -> tuple[float, float]:
    """With the default recipe."""
    size = f"model.width={WIDTH} model.max_ell={ORDER} model.num_layers={LAYERS}"
    limits = f"trainer.max_epochs=-1 trainer.max_time.seconds={int(budget - OVERHEAD)}"
    words = f"model=mace {size} data=labelled data.cutoff={CUTOFF} {limits}".split()
    files = f"data.path={training}", f"data.test_path={test}"
    seconds = cpu_seconds([sys.executable, "-m", "app", "train", *words, *files], folder)
    result = json.loads(Path(folder, "lightning_logs/version_0/result.json").read_text())
    return seconds, result["test"]["forces_rmse"]


def main(training: str, test: str, python_with_mace: str, epochs: str = "12") -> None:
    training, test = (str(Path(path).resolve()) for path in (training, test))
    with tempfile.TemporaryDirectory() as folder:
        theirs = peer(training, test, python_with_mace, epochs, folder)
        found = {"mace-torch": theirs, "gwl-lab": ours(training, test, theirs[0], folder)}
    for name, (seconds, error) in found.items():
        print(f"{name:<11}{seconds:5.0f} CPU s, forces to {1000 * error:.1f} meV/Å")


if __name__ == "__main__":
    main(*sys.argv[1:])
