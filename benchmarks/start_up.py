"""`python train.py` with its defaults, beside importing the libraries that it needs."""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.timing import seconds

ROUNDS = 5
COMMANDS = [
    ["-c", "import torch, lightning, torch_geometric, e3nn"],
    [str(Path(__file__).resolve().parents[1] / "train.py")],
]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:

        def timed(command: list[str]) -> float:
            options = {"cwd": folder, "check": True, "capture_output": True}
            return seconds(lambda: subprocess.run([sys.executable, *command], **options), 1)

        rounds = [[timed(command) for command in COMMANDS] for _ in range(ROUNDS)]
    importing, training = map(median, zip(*rounds, strict=True))
    print(f"imports {importing:.1f} s, train.py {training:.1f} s: {training / importing:.2f} times")


if __name__ == "__main__":
    main()
