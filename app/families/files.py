"""The user's own structures as a pair to train on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from app.files.hints import Hints
from app.files.pairing import read_pair
from app.geometry.graph import Pair
from app.geometry.motion import rotated
from app.oracle.matching.isomorphism import isomorphism


def file_pair(
    paths: Sequence[str],
    cutoff: float | None = None,
    tolerance: float | None = None,
    frames: Sequence[int] | None = None,
    format: str | None = None,
    elements: Sequence[str] | str | None = None,
    units: str | float | None = None,
) -> Pair:
    """Read two structures as a pair.

    Args:
        paths: Two files, or one that holds both structures.
        cutoff: Atoms within this many Å are neighbours. The default is 5, or the listed edges.
        tolerance: By how many Å an atom may be off. The default suits the files' digits.
        frames: Which two frames to take, counted from 0, where the files hold more.
        format: The files' format, if their names do not tell it.
        elements: The elements of a LAMMPS file's atom types, in order.
        units: The unit of length of files that state none, such as `"bohr"`.
    """
    pair = read_pair(paths, cutoff, tolerance, frames, Hints.of(format, elements, units))
    if not pair.has_positions:
        return pair
    first, second = pair.graphs
    alignment = isomorphism(first, second, "O3", pair.tolerance)
    if alignment is None:
        return pair
    # Two copies of one structure: a model must not see the edges that rounding has flipped.
    return replace(pair, graphs=(first, rotated(first, alignment.rotation)))


def file_pairs(paths: Sequence[str | Path] | str | Path) -> dict[str, Pair]:
    """Read one pair from each file, and return them under the files' names."""
    if isinstance(paths, str | Path):
        paths = [paths]
    return {str(path): file_pair([str(path)]) for path in paths}
