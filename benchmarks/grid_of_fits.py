"""Real fits of MACE over a grid of settings, which `benchmarks.advice` holds the advice against.

python -m benchmarks.grid_of_fits FOLDER FILE…

Three of every four frames of a file are trained on, and the fourth is tested. FOLDER keeps both
parts and every result, so a run that was stopped goes on where it was.
"""

import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from app.config.composer import run_config
from app.files.reading import read_frames
from app.files.writing import write_frames
from app.limits.costs import model_keys
from app.linear.ladder.rungs import Rung
from app.memory import collect_seldom, keep_freed_memory
from app.training.tasks.energy.task import EnergyTask
from app.training.trainer import fit_for_a_score

STEPS = 600
BATCH_ATOMS = 100
GRID = [
    Rung(3.5, 1, 0, 2),
    Rung(3.5, 1, 2, 4),
    Rung(3.5, 2, 2, 4),
    Rung(5.0, 1, 0, 2),
    Rung(5.0, 1, 1, 4),
    Rung(5.0, 1, 3, 4),
    Rung(5.0, 2, 2, 4),
]


def parts(folder: Path, file: Path) -> tuple[Path, Path]:
    """The training file and the test file."""
    training, test = (folder / f"{file.stem}_{part}.xyz" for part in ("training", "test"))
    if not test.exists():
        frames = list(read_frames(file))
        write_frames(training, [frame for number, frame in enumerate(frames) if number % 4])
        write_frames(test, frames[::4])
    return training, test


def fitted(folder: Path, file: Path, rung: Rung) -> dict[str, float]:
    """The test errors in eV and Å, and the CPU seconds of the training."""
    stored = folder / f"{file.stem}_{'_'.join(map(str, rung))}.json"
    if not stored.exists():
        stored.write_text(json.dumps(_fit(*parts(folder, file), rung)))
    return json.loads(stored.read_text())


def _fit(training: Path, test: Path, rung: Rung) -> dict[str, float]:
    atoms = np.mean([len(frame.graph) for frame in read_frames(training)])
    data = f"data=labelled data.path={training} data.test_path={test} data.cutoff={rung.cutoff}"
    recipe = f"recipe.batch_size={max(2, round(BATCH_ATOMS / atoms))} data.stress_key=none"
    trainer = (
        f"trainer.max_epochs=-1 trainer.max_steps={STEPS} trainer.check_val_every_n_epoch=null"
    )
    checks = f"trainer.val_check_interval={STEPS // 2} trainer.num_sanity_val_steps=0 data.within=0"
    words = f"{data} {recipe} {trainer} {checks}".split()
    task = EnergyTask(run_config(*model_keys(rung), *words))
    started = time.process_time()
    fit_for_a_score(task.module, task.data, task.training)
    errors = task.errors(task.plan.split.test)
    return vars(errors) | {"seconds": time.process_time() - started}


def main(folder: str, files: Sequence[str]) -> None:
    collect_seldom()
    keep_freed_memory()
    for file in map(Path, files):
        for rung in GRID:
            result = fitted(Path(folder), file, rung)
            energy, forces = (1000 * result[f"{name}_rmse"] for name in ("energy", "forces"))
            print(f"{file.stem} {rung}: {energy:.0f} meV, {forces:.0f} meV/Å", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
