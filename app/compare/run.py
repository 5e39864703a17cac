"""Verdicts on the user's two structures, with the evidence."""

from collections.abc import Sequence
from dataclasses import replace
from math import lcm
from pathlib import Path
from typing import Any

import numpy as np

from app.compare.networks import order_for_angles
from app.compare.report import ComparisonResult
from app.compare.result import NearMatch, StoredAlignment
from app.files.hints import Hints
from app.files.pairing import read_pair
from app.files.reading import is_path
from app.geometry.graph import Graph, Pair
from app.geometry.neighbours import Cutoff
from app.oracle.colouring import colouring, differing_atoms
from app.oracle.colours.joint import PERIODIC_DEPTH
from app.oracle.hierarchy import requested_tests
from app.oracle.matching.alignment import Alignment
from app.oracle.matching.isomorphism import isomorphism
from app.oracle.matching.sameness import same_structure
from app.oracle.near_miss import LOOSEST, loose_alignment
from app.oracle.verdicts import PairVerdicts, judge
from app.report.result import page_file

MOST_REPEATED = 2_000  # atoms, up to which two cells are repeated to the same size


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
    plot: str | Path | None = None,
    html: str | Path | None = None,
) -> ComparisonResult:
    """Run every test on two structures.

    Args:
        a: A path, ASE `Atoms`, PyG `Data`, a networkx graph, or a tuple `(z, pos[, edges])`.
        b: The same. Leave it out if `a` is a file that holds both structures.
        cutoff: Atoms within this many Å are neighbours. The default is 5, or the listed edges.
        group: `"O3"`, under which mirror images are the same, or `"SO3"`.
        tolerance: By how many Å an atom may be off. The default suits the files' digits.
        frames: Which two frames to take, counted from 0, where the files hold more.
        layers: How many iterations GWL follows a periodic structure.
        format: The files' format, if their names do not tell it.
        elements: The elements of a LAMMPS file's atom types, in order.
        units: The unit of length of files that state none, such as `"bohr"`.
        tests: Further tests to report, such as `"gwl_l2"` or `"fwl_2"`.
        plot: A file for a picture of the pair in GWL colours.
        html: A file for the report as a page.

    Returns:
        A result whose attributes are the keys of `gwl compare --json`.

    Examples:
        >>> bent = ([8, 1, 1], [[0, 0, 0], [1, 0, 0], [0, 1, 0]])
        >>> straight = ([8, 1, 1], [[0, 0, 0], [1, 0, 0], [-1, 0, 0]])
        >>> verdicts = compare(bent, straight, cutoff=1.2).verdicts
        >>> verdicts["igwl_2"], verdicts["igwl_3"]
        (None, 1)
    """
    sources = [a]
    if b is not None:
        sources.append(b)
    # The output files are checked first, so that no long run ends in a refusal.
    page = html and page_file(html)
    picture = plot and Path(plot).expanduser()
    if picture:
        from app.report.figures import require_figure_file, save  # Matplotlib is slow to import
        from app.report.pair_picture import pair_picture

        require_figure_file(picture, [source for source in sources if is_path(source)])
    pair = read_pair(sources, cutoff, tolerance, frames, Hints.of(format, elements, units))
    verdicts = judge(pair, group, layers, requested_tests(tests))
    result = summarise(pair, verdicts)
    equal_cells = _in_equal_cells(pair)
    if equal_cells is not None and not result.same_structure:
        result = replace(
            result, in_equal_cells=summarise(equal_cells, judge(equal_cells, group, layers, []))
        )
    if picture:
        colours, iteration = colouring(verdicts, layers)
        save(pair_picture(pair, colours, iteration), picture)
    if page:
        result.write_html(page)
    return result


def summarise(pair: Pair, verdicts: PairVerdicts) -> ComparisonResult:
    """Gather the verdicts on a pair and their evidence into a result."""
    exact = _exact_match(pair, verdicts)
    near_match = None
    if exact is None:
        near_match = _near_match(pair)
    return ComparisonResult(
        verdicts=verdicts.as_dict(),
        needs=verdicts.needs,
        harmonic_order=_harmonic_order(verdicts),
        group=verdicts.joint.group,
        cutoff=pair.graphs[0].cutoff,
        tolerance=pair.tolerance,
        periodic_depth=verdicts.periodic_depth,
        alignment=_as_stored(verdicts.alignment),
        mirror_images=exact is not None and exact.mirrored,
        near_match=near_match,
        differing_atoms=differing_atoms(verdicts),
        same_structure=_is_same_structure(pair, verdicts),
        undecided=list(verdicts.undecided),
        notes=list(pair.notes),
        pair=pair,
        judged=verdicts,
    )


def _in_equal_cells(pair: Pair) -> Pair | None:
    """Two crystals of one composition in cells of different sizes, repeated to the same atoms."""
    first, second = pair.as_given or pair.graphs
    cutoff = pair.graphs[0].cutoff
    if not (first.periodic and second.periodic and cutoff) or len(first) == len(second):
        return None
    atoms = lcm(len(first), len(second))
    if atoms > MOST_REPEATED:
        return None
    repeated = [_repeated(graph, atoms // len(graph)) for graph in (first, second)]
    if sorted(repeated[0].z) != sorted(repeated[1].z):
        return None
    connected = Cutoff(cutoff, pair.tolerance).connect_alike(repeated)
    return replace(pair, graphs=(connected[0], connected[1]), as_given=(repeated[0], repeated[1]))


def _repeated(crystal: Graph, times: int) -> Graph:
    """Along its first cell vector."""
    lattice = crystal.lattice.copy()
    pos = np.concatenate([crystal.pos + step * lattice[0] for step in range(times)])
    lattice[0] *= times
    vectors = None
    if crystal.vectors is not None:
        vectors = np.tile(crystal.vectors, (times, 1))
    return Graph(np.tile(crystal.z, times), pos, lattice=lattice, vectors=vectors)


def _exact_match(pair: Pair, verdicts: PairVerdicts) -> Alignment | None:
    """An alignment within the tolerance, with a reflection even if the group allows none."""
    if verdicts.alignment is None and verdicts.joint.group == "SO3" and pair.has_positions:
        first, second = pair.graphs
        return isomorphism(first, second, "O3", pair.tolerance)
    return verdicts.alignment


def _near_match(pair: Pair) -> NearMatch | None:
    if not pair.has_positions or pair.tolerance >= LOOSEST:
        return None
    first, second = pair.graphs
    alignment = loose_alignment(first, second, LOOSEST)
    if alignment is None:
        return None
    return {"error": alignment.error, "mirrored": alignment.mirrored}


def _is_same_structure(pair: Pair, verdicts: PairVerdicts) -> bool:
    if verdicts.isomorphic:
        return True
    if not verdicts.joint.periodic:
        return False
    first, second = pair.as_given or pair.graphs
    rule = Cutoff(pair.graphs[0].cutoff or 0, pair.tolerance)
    return same_structure(first, second, verdicts.joint.group, rule)


def _harmonic_order(verdicts: PairVerdicts) -> int | None:
    if not verdicts.joint.has_positions or verdicts.joint.vectors is not None:
        return None
    for body_order in (3, 4):
        order = order_for_angles(verdicts, body_order)
        if order:
            return order
    return None


def _as_stored(alignment: Alignment | None) -> StoredAlignment | None:
    if alignment is None:
        return None
    return {
        "rotation": alignment.rotation.tolist(),
        "translation": alignment.translation.tolist(),
        "atom_map": alignment.mapping.tolist(),
        "error": alignment.error,
    }
