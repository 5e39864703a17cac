"""The CPU time of the tables `depth` and `rotsym`: python -m benchmarks.tables [CHECKOUT]

Another checkout, such as that of an earlier release, is run in turn with this one.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

REFERENCE_MINUTES = 13.5 * 60  # geometric-gnn-dojo, extrapolated from its measured epochs


def cpu_minutes(checkout: Path, table: str) -> float:
    """Of the command and its workers."""
    with tempfile.TemporaryDirectory() as folder:
        before = os.times()
        command = [sys.executable, "-m", "app", "table", table, f"output={folder}"]
        subprocess.run(command, cwd=checkout, check=True, capture_output=True)
        after, cells = os.times(), json.loads(Path(folder, "table.json").read_text())["cells"]
    minutes = (sum(after[2:4]) - sum(before[2:4])) / 60
    outcomes = dict(Counter(cell["outcome"] for cell in cells))
    print(f"{checkout} {table}: {minutes:.2f} CPU minutes, {outcomes}", flush=True)
    return minutes


def main() -> None:
    checkouts = [Path(__file__).resolve().parents[1], *map(Path, sys.argv[1:2])]
    times = [
        [cpu_minutes(checkout, table) for checkout in checkouts] for table in ("depth", "rotsym")
    ]
    ours, *others = map(sum, zip(*times, strict=True))
    print(f"both: {ours:.1f} CPU minutes, {REFERENCE_MINUTES / ours:.0f} times less than the dojo")
    for other in others:
        print(f"{ours / other:.2f} of the other checkout's {other:.1f}")


if __name__ == "__main__":
    main()
