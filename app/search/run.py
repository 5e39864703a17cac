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

MAX_START = 100  # atoms; a Jacobian evaluates the whole molecule for each coordinate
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

    The atoms of two structures are moved until the network's outputs agree. A find counts only if
    the oracle tells the two apart, and if weights that the search never saw confuse them too. A
    module or a checkpoint is searched with its own weights alone. Finding nothing proves nothing.

    Args:
        model: A network: a class, `"my_net.py:MyNet"`, the name of a config, or an `nn.Module` or
            a `.ckpt` file with its own weights.
        start: A molecule of 2 to 100 atoms, as a file or as anything else that `compare` takes.
            The search then looks for the moves of it that the network cannot see. The default is
            to start from small random graphs.
        cutoff: In Å, for the edges of `start`. A network that builds its own graph has its own.
        seed: For the weights and the random starts.
        budget: The most seconds to search for. What is found by then is kept.
        output: A folder for `search.json`, and for a find as `pair.json`, `pair.xyz` and
            `pair.png`. By default nothing is written.
        bound: Keys that override those of the network's own bound, such as `{"hops": 4}`.
        **arguments: Those of the network's constructor, such as `num_layers`. A checkpoint of
            your own class takes that class as `target`.

    Returns:
        The content of `search.json`, as a dict that also prints as the report.

    Raises:
        InputError: If an argument is wrong, or the network cannot be built or run, or it breaks
            a symmetry other than rotation or reflection.

    Examples:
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
    if output:
        _require_writable_files(Path(output).expanduser(), start)
    subject = _within_its_reach(network(model, bound, arguments, seed))
    result = _searched(subject, start, cutoff, budget)
    if output:
        result.save(output)
    return ResultDict(result)


def _require_writable_files(folder: Path, start: Any) -> None:
    """Fail before the search, and never write over the user's structure."""
    inputs = []
    if is_path(start):
        inputs.append(start)
    for name in FILES:
        require_writable(writable_folder(folder) / name, inputs)


def _within_its_reach(subject: NetworkSubject) -> NetworkSubject:
    """A difference that lies beyond the hops that a network really looks is no flaw of it."""
    bound = subject.bound
    if not (bound.local and TESTS[bound.test].local):
        return subject
    hops = hops_heard(subject, bound.hops)
    if hops and hops < bound.hops:
        return subject.declaring(hops=hops)
    return subject


def _searched(
    subject: NetworkSubject, start: Any, cutoff: float | None, budget: float
) -> SearchResult:
    if start is None:
        return _from_nothing(subject, budget)
    name = "the given structure"
    if is_path(start):
        name = str(start)
    return _from_a_structure(subject, _structure(start, cutoff, subject.bound), name, budget)


def _from_nothing(subject: NetworkSubject, budget: float) -> SearchResult:
    searcher = Searcher(subject, budget)
    finds: list[Confusion] = []
    with suppress(OutOfTime):  # which keeps what is found by then
        finds.extend(small_pairs(searcher))
    result = _result_without_a_find(subject, searcher)
    if not finds:
        return result
    smallest = min(finds, key=lambda find: find.atoms)
    return _with_a_find(result, Remedies(searcher.fresh).tried_on(smallest))


def _from_a_structure(
    subject: NetworkSubject, graph: Graph, name: str, budget: float
) -> SearchResult:
    coordinates = graph.pos.size
    searcher = Searcher(subject, budget, outputs=max(OUTPUTS, 2 * coordinates))
    moves: list[BlindMove] = []
    with suppress(OutOfTime):  # which keeps what is found by then
        moves.extend(blind_moves(searcher, graph))
    remedies = Remedies(searcher.fresh)
    moves = [replace(move, confusion=remedies.tried_on(move.confusion)) for move in moves]
    result = _result_without_a_find(subject, searcher)
    result = replace(result, start=name, moves=[_reported(move) for move in moves])
    for move in moves:
        if move.confusion.is_certified:
            return _with_a_find(result, move.confusion)
    return result


def _result_without_a_find(subject: NetworkSubject, searcher: Searcher) -> SearchResult:
    return SearchResult(
        model=subject.model.name,
        arguments=subject.arguments,
        bound=subject.bound,
        seed=subject.seed,
        budget=searcher.budget,
        seconds=searcher.seconds,
        out_of_time=searcher.seconds > searcher.budget,
        starts=searcher.starts,
        start=None,
        moves=None,
        found=False,
        own_weights=subject.trained is not None,
    )


def _with_a_find(result: SearchResult, find: Confusion) -> SearchResult:
    about = f"Two structures that {result.model} confuses."
    pair = replace(find.pair, name=f"Against {result.model}", about=about)
    return replace(
        result,
        found=True,
        cause=find.cause,
        remedy=find.remedy,
        verdicts=find.oracle.verdicts,
        oracle=find.oracle,
        margins=find.margins,
        graphs=[as_entry(graph) for graph in pair.graphs],
        pair=pair,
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


def _reported(move: BlindMove) -> Move:
    confusion = move.confusion
    before, after = confusion.pair.graphs
    return Move(
        description=move.description,
        certified=confusion.is_certified,
        cause=confusion.cause,
        needs=confusion.oracle.needs,
        displacement=(after.pos - before.pos).tolist(),
        remedy=confusion.remedy,
        pair=confusion.pair,
    )
