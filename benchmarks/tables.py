"""The CPU time and memory of the `depth` and `rotsym` tables, from scratch."""

import resource
import tempfile

from benchmarks.timing import run_command

REFERENCE_MINUTES = 13.5 * 60  # geometric-gnn-dojo, extrapolated from its measured epochs


def main() -> None:
    for name in ("depth", "rotsym"):
        with tempfile.TemporaryDirectory() as folder:
            wall, _ = run_command("table", name, f"output={folder}")
        print(f"{name}: {wall / 60:.1f} minutes on the clock")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)  # the commands and their workers
    minutes = (usage.ru_utime + usage.ru_stime) / 60
    print(f"both: {minutes:.1f} CPU minutes, {REFERENCE_MINUTES / minutes:.0f} times less")
    print(f"largest process: {usage.ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
