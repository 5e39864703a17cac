"""The CPU time of the tables `depth` and `rotsym`: python -m benchmarks.tables"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

REFERENCE_MINUTES = 13.5 * 60  # geometric-gnn-dojo, extrapolated from its measured epochs


def cpu_minutes(table: str) -> float:
    """Of the command and its workers."""
    with tempfile.TemporaryDirectory() as folder:
        before = os.times()
        command = [sys.executable, "-m", "app", "table", table, f"output={folder}"]
        subprocess.run(command, check=True, capture_output=True)
        after, cells = os.times(), json.loads(Path(folder, "table.json").read_text())["cells"]
    minutes = (sum(after[2:4]) - sum(before[2:4])) / 60
    outcomes = dict(Counter(cell["outcome"] for cell in cells))
    print(f"{table}: {minutes:.2f} CPU minutes, {outcomes}", flush=True)
    return minutes


def main() -> None:
    ours = cpu_minutes("depth") + cpu_minutes("rotsym")
    print(f"both: {ours:.1f} CPU minutes, {REFERENCE_MINUTES / ours:.0f} times less than the dojo")


if __name__ == "__main__":
    main()
