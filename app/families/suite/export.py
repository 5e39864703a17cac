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
    """One file a pair, with the oracle's verdicts. It yields each pair once it is written."""
    listed = suite(seed, None, cutoff)
    writable_folder(folder)
    for one in listed:
        facts: Json = {
            "axis": one.axis,
            "group": one.group,
            "seed": seed,
            "suite_version": VERSION,
            "cutoff": one.pair.graphs[0].cutoff,  # that gives its edges; None if they are bonds
            "expected": expected(one),
        }
        ending = "json"
        if one.pair.graphs[0].periodic:  # where a null for GWL holds up to this depth
            ending, facts["periodic_depth"] = "extxyz", PERIODIC_DEPTH
        write_pair(folder / f"{one.pair.name}.{ending}", one.pair, facts)
        yield one


def expected(one: SuitePair) -> Json:
    """Every verdict under both groups."""
    verdicts = {group: judge(one.pair, group).as_dict() for group in GROUPS}
    coarse = judge(replace(one.pair, tolerance=COARSE), one.group).iterations["gwl"]
    if coarse is None or verdicts[one.group]["gwl"] is None:
        raise InputError(f"The oracle does not certify {one.pair.name}. Take another seed.")
    return verdicts
