"""Verdicts on the user's two structures, with the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from app.files.hints import Hints
from app.files.pairing import read_pair
from app.geometry.graph import Array, Pair
from app.geometry.neighbours import Cutoff
from app.oracle.colours.hashing import numbered
from app.oracle.colours.joint import PERIODIC_DEPTH
from app.oracle.compare.colouring import colours_at, strongest
from app.oracle.hierarchy import requested_tests
from app.oracle.matching.alignment import Alignment
from app.oracle.matching.isomorphism import isomorphism
from app.oracle.matching.sameness import same_structure
from app.oracle.near_miss import EFFORT, LOOSEST
from app.oracle.verdicts import Verdicts, judge


class Fit(TypedDict):
    """`rotation @ a[i] + translation` lies within `error` of `b[atom_map[i]]`."""

    rotation: list[list[float]]
    translation: list[float]
    atom_map: list[int]
    error: float


class NearMatch(TypedDict):
    error: float
    mirrored: bool


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`. Atoms are counted from 0."""

    verdicts: dict[str, bool | int | None]
    group: str
    cutoff: float | None
    tolerance: float
    periodic_depth: int | None
    alignment: Fit | None
    mirror_images: bool
    near_match: NearMatch | None
    differing_atoms: list[list[int]] | None
    same_structure: bool  # isomorphic, or the same but for the choice of cell
    undecided: list[str]  # the tests that were too costly, and are not among the verdicts
    notes: list[str]


def compare(
    a: Any,
    b: Any = None,
    *,
    cutoff: float | None = None,
    group: str = "O3",
    tolerance: float | None = None,
    frames: Sequence[int] | None = None,
    layers: int = PERIODIC_DEPTH,
    format: str | None = None,
    elements: Sequence[str] | str | None = None,
    units: str | float | None = None,
    tests: Sequence[str] | str | None = None,
) -> Comparison:
    """Run the tests on two structures: paths, ASE `Atoms`, PyG `Data`, networkx graphs or
    `(z, pos[, edges])`. `tests` adds costly ones, such as `fwl_2`.

    `a` alone is a file with two frames. `layers` is how deep GWL follows a periodic structure.
    `format` overrides the files' endings, `elements` names a LAMMPS file's atom types, and `units`
    the unit of length of files that state none.

    >>> bent = ([8, 1, 1], [[0, 0, 0], [1, 0, 0], [0, 1, 0]])
    >>> straight = ([8, 1, 1], [[0, 0, 0], [1, 0, 0], [-1, 0, 0]])
    >>> verdicts = compare(bent, straight, cutoff=1.2).verdicts
    >>> verdicts["igwl_2"], verdicts["igwl_3"]
    (None, 1)
    """
    sources = [a] if b is None else [a, b]
    pair = read_pair(sources, cutoff, tolerance, frames, Hints.of(format, elements, units))
    return summarise(pair, judge(pair, group, layers, requested_tests(tests)))


def summarise(pair: Pair, verdicts: Verdicts) -> Comparison:
    (a, b), joint, tolerance = pair.graphs, verdicts.joint, pair.tolerance
    exact = verdicts.alignment
    if exact is None and joint.group == "SO3" and pair.has_positions:
        exact = isomorphism(a, b, "O3", tolerance)
    near = None
    if exact is None and tolerance < LOOSEST and pair.has_positions:
        near = isomorphism(a, b, "O3", LOOSEST, attempts=max(2, EFFORT // len(a)))
    is_same = bool(verdicts.isomorphic)
    if not is_same and (a.periodic or b.periodic):
        first, second = pair.as_given or pair.graphs
        is_same = same_structure(first, second, joint.group, Cutoff(a.cutoff or 0, tolerance))
    return Comparison(
        verdicts=verdicts.as_dict(),
        group=joint.group,
        cutoff=a.cutoff,
        tolerance=tolerance,
        periodic_depth=joint.periodic_depth if joint.periodic else None,
        alignment=None if verdicts.alignment is None else _fit(verdicts.alignment),
        mirror_images=exact is not None and exact.mirrored,
        near_match=None if near is None else {"error": near.error, "mirrored": near.mirrored},
        differing_atoms=_differing_atoms(verdicts),
        same_structure=is_same,
        undecided=list(verdicts.undecided),
        notes=list(pair.notes),
    )


def _fit(alignment: Alignment) -> Fit:
    return {
        "rotation": alignment.rotation.tolist(),
        "translation": alignment.translation.tolist(),
        "atom_map": alignment.mapping.tolist(),
        "error": alignment.error,
    }


def _differing_atoms(verdicts: Verdicts) -> list[list[int]] | None:
    """The atoms whose colour is commoner in their own graph, when the graphs first differ."""
    iteration, joint = verdicts.iterations[strongest(verdicts)], verdicts.joint
    if iteration is None:
        return None
    kept = (run[iteration] for run in joint.history.values() if len(run) > iteration)
    separating = (colours for colours in kept if np.not_equal(*joint.graph_colours(colours)))
    colours = next(separating, None)
    if colours is None:
        colours = colours_at(joint, iteration)
    return surplus_nodes(colours, int(joint.offsets[1]))


def surplus_nodes(colours: Array, first_size: int) -> list[list[int]]:
    """For each of two graphs, the nodes whose colour it has more often than the other.

    >>> surplus_nodes(np.array([5, 5, 7, 5, 7, 7]), first_size=3)
    [[0, 1], [1, 2]]
    """
    first, second = np.split(numbered(colours), [first_size])
    surplus = np.bincount(first, minlength=len(colours)) - np.bincount(second, None, len(colours))
    return [
        np.flatnonzero(surplus[first] > 0).tolist(),
        np.flatnonzero(surplus[second] < 0).tolist(),
    ]
