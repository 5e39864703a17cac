"""The advice beside real fits: is the advised setting good, and are settings ranked rightly?

python -m benchmarks.advice FOLDER FILE…

It makes the fits of `benchmarks.grid_of_fits` that FOLDER lacks, and one of the advised setting.
"""

import sys
import time
from itertools import combinations
from pathlib import Path

from app import advise
from benchmarks.grid_of_fits import GRID, fitted, parts

CLEARLY = 1.2  # the ratio of two fits' force errors, from which their order should be foreseen


def row(folder: Path, file: Path) -> tuple[str, int, int]:
    """A line of the table, the pairs that are ranked rightly, and all that differ clearly."""
    started = time.process_time()
    advice = advise(parts(folder, file)[0])
    seconds = time.process_time() - started
    steps = {step.rung: step for step in advice.ladder}
    advised = advice.advice.rung
    rungs = [rung for rung in dict.fromkeys([*GRID, advised]) if rung in steps]
    real = {rung: fitted(folder, file, rung)["forces_rmse"] for rung in rungs}

    pairs = combinations(sorted(real, key=real.__getitem__), 2)
    clear = [(better, worse) for better, worse in pairs if real[worse] > CLEARLY * real[better]]
    right = sum(steps[better].forces_rmse < steps[worse].forces_rmse for better, worse in clear)
    at_its_cost = min(real[rung] for rung in rungs if steps[rung].cost <= advice.advice.cost)
    cells = [
        file.stem,
        "{:g} Å, {}, {}, {}".format(*advised),
        *(f"{1000 * error:.0f}" for error in (advice.advice.forces_rmse, real[advised])),
        *(f"{1000 * error:.0f}" for error in (at_its_cost, min(real.values()))),
        f"{right} of {len(clear)}",
        f"{seconds:.0f}",
    ]
    return f"| {' | '.join(cells)} |", right, len(clear)


def main(folder: str, files: list[str]) -> None:
    print("| set | advice | its estimate | its fit | best at its cost | best | pairs | CPU s |")
    right = 0
    clear = 0
    for file in files:
        line, right_here, clear_here = row(Path(folder), Path(file))
        print(line, flush=True)
        right += right_here
        clear += clear_here
    print(f"{right} of {clear} pairs are ranked rightly.")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
