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
    pair = read_pair(paths, cutoff, tolerance, frames, Hints.of(format, elements, units))
    if pair.has_positions and (fit := isomorphism(*pair.graphs, "O3", pair.tolerance)):
        # Two copies of one structure: a model must not see the edges that rounding has flipped.
        return replace(pair, graphs=(pair.graphs[0], rotated(pair.graphs[0], fit.rotation)))
    return pair


def file_pairs(paths: Sequence[str | Path] | str | Path) -> dict[str, Pair]:
    """One pair from each file, under the file's name."""
    listed = [paths] if isinstance(paths, str | Path) else paths
    return {str(path): file_pair([str(path)]) for path in listed}
