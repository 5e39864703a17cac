"""A whole search, from a model to its result and its files."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from app.errors import InputError, require_positive
from app.files.formats.pair_json import as_entry
from app.files.pairing import read_structure
from app.files.reading import is_path
from app.geometry.graph import Graph
from app.oracle.bound import Bound
from app.oracle.hierarchy import TESTS
from app.report.result import ResultDict
from app.search.certificate import Confusion
from app.search.moves import BlindMove, blind_moves
from app.search.remedies import Remedies
from app.search.report import SearchResult
from app.search.result import Move
from app.search.searcher import OUTPUTS, OutOfTime, Searcher
from app.search.small_pairs import small_pairs
from app.stored import require_writable, writable_folder
from app.subjects.network import NetworkSubject
from app.subjects.reach import hops_heard
from app.subjects.resolve import network

MAX_START = 100  # atoms
FILES = ("search.json", "pair.json", "pair.xyz", "pair.png")


def search(
    model: Any,
    *,
    start: Any = None,
    cutoff: float | None = None,
    seed: int = 0,
    budget: float = 60,
    output: str | Path | None = None,
    bound: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> ResultDict:
    """Look for two structures that a network confuses, and say what is to blame.

    Args:
        model: A network, as for `audit`.
        start: A molecule, as for `compare`, whose moves are searched. The default is to start
            from small random graphs.
        cutoff: In Å, for the edges of `start`.
        seed: For the weights and the random starts.
        budget: The most seconds to spend.
        output: A folder for `search.json` and the pair's files.
        bound: Keys that override those of the network's own bound.
        **arguments: Those of the network's constructor, such as `num_layers`.

    Returns:
        The content of `search.json`, as a dict that also prints as the report.

    >>> from ase.build import molecule
    >>> result = search("painn", start=molecule("C2H4"), cutoff=1.6, width=4)
    >>> result["found"], result["moves"][0]["description"]
    (True, 'turning atoms 4-5 by 90° about the bond 0-1')
    """
    require_positive("budget", budget)
    if cutoff is not None and start is None:
        raise InputError(
            "cutoff would have no effect: it connects the structure that start= names. For a "
            "model that builds its own graph, set model.bound.cutoff."
        )
    for name in FILES if output else ():
        file = writable_folder(Path(output or "").expanduser()) / name
        require_writable(file, [start] if is_path(start) else [])
    subject = _within_its_reach(network(model, bound, arguments, seed))
    result = _searched(subject, start, cutoff, budget)
    if output:
        result.save(output)
    return ResultDict(result)


def _within_its_reach(subject: NetworkSubject) -> NetworkSubject:
    """A difference that lies beyond the hops that a network really looks is no flaw of it."""
    bound = subject.bound
    if not (bound.local and TESTS[bound.test].local):
        return subject
    hops = hops_heard(subject, bound.hops)
    return subject.declaring(hops=hops) if hops and hops < bound.hops else subject


def _searched(
    subject: NetworkSubject, start: Any, cutoff: float | None, budget: float
) -> SearchResult:
    graph = None if start is None else _structure(start, cutoff, subject.bound)
    outputs = OUTPUTS if graph is None else max(OUTPUTS, 2 * graph.pos.size)
    searcher = Searcher(subject, budget, outputs)
    moves: list[BlindMove] = []
    finds: list[Confusion] = []
    with suppress(OutOfTime):  # which keeps what is found by then
        if graph is None:
            finds.extend(small_pairs(searcher))
        else:
            moves.extend(blind_moves(searcher, graph))
    remedies = Remedies(searcher.fresh)
    moves = [replace(move, found=remedies.tried_on(move.found)) for move in moves]
    finds += [move.found for move in moves if move.found.is_certified]
    result = SearchResult(
        model=subject.model.name,
        arguments=subject.arguments,
        bound=subject.bound,
        seed=subject.seed,
        budget=budget,
        seconds=searcher.seconds,
        out_of_time=searcher.seconds > budget,
        starts=searcher.starts,
        start=None if graph is None else str(start) if is_path(start) else "the given structure",
        moves=None if graph is None else list(map(_move, moves)),
        found=bool(finds),
        own_weights=subject.trained is not None,
    )
    if not finds:
        return result
    best = min(finds, key=lambda one: one.atoms)
    if graph is None:
        best = remedies.tried_on(best)
    evidence: dict[str, Any] = {
        "verdicts": best.oracle.verdicts,
        "oracle": best.oracle,
        "margins": best.margins,
        "remedy": best.remedy,
    }
    about = f"Two structures that {subject.model.name} confuses."
    pair = replace(best.pair, name=f"Against {subject.model.name}", about=about)
    return replace(
        result, **evidence, cause=best.cause, graphs=list(map(as_entry, pair.graphs)), pair=pair
    )


def _structure(start: Any, cutoff: float | None, bound: Bound) -> Graph:
    if None not in (cutoff, bound.cutoff) and cutoff != bound.cutoff:
        raise InputError(f"cutoff would have no effect: the model's own is {bound.cutoff:g} Å.")
    graph = read_structure(start, cutoff or bound.cutoff)
    if graph.periodic or graph.vectors is not None or not 1 < len(graph) <= MAX_START:
        raise InputError(
            f"The search starts from a molecule of 2 to {MAX_START} atoms, with no periodic cell "
            "and no node vectors."
        )
    return graph


def _move(move: BlindMove) -> Move:
    before, after = move.found.pair.graphs
    return Move(
        move.description,
        move.found.is_certified,
        move.found.cause,
        move.found.oracle.needs,
        (after.pos - before.pos).tolist(),
        move.found.remedy,
        move.found.pair,
    )
