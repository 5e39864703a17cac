"""The suite as files, for use elsewhere."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from app.errors import InputError
from app.families.suite.catalogue import VERSION, SuitePair, suite
from app.files.writing import write_pair
from app.geometry.motion import GROUPS
from app.oracle.colours.joint import PERIODIC_DEPTH
from app.oracle.verdicts import judge
from app.stored import Json, writable_folder

COARSE = 0.02  # Å; a tolerance at which GWL must still separate each pair


def write_suite(folder: Path, seed: int, cutoff: float | None = None) -> Iterator[SuitePair]:
    """Write one file for each pair, with the oracle's verdicts, and yield the pair after that.

    Args:
        folder: It is made if it is missing.
        seed: As for `suite`.
        cutoff: As for `suite`, in Å.
    """
    entries = suite(seed, None, cutoff)
    writable_folder(folder)
    for entry in entries:
        graph = entry.pair.graphs[0]
        facts: Json = {
            "axis": entry.axis,
            "group": entry.group,
            "seed": seed,
            "suite_version": VERSION,
            "cutoff": graph.cutoff,  # that gives its edges; None if they are bonds
            "expected": expected(entry),
        }
        ending = "json"
        if graph.periodic:
            ending = "extxyz"
            facts["periodic_depth"] = PERIODIC_DEPTH  # a null for GWL holds up to this depth
        write_pair(folder / f"{entry.pair.name}.{ending}", entry.pair, facts)
        yield entry


def expected(entry: SuitePair) -> Json:
    """Every verdict under both groups. A pair that GWL does not clearly separate is refused."""
    verdicts = {group: judge(entry.pair, group).as_dict() for group in GROUPS}
    coarse = judge(replace(entry.pair, tolerance=COARSE), entry.group).iterations["gwl"]
    if coarse is None or verdicts[entry.group]["gwl"] is None:
        raise InputError(f"The oracle does not certify {entry.pair.name}. Take another seed.")
    return verdicts
