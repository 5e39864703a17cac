"""A whole search, from a model to its result and its files."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from app.config.schema import Arguments
from app.errors import InputError, require_integer, require_positive
from app.experiments.search.certificate import Confusion, Margins
from app.experiments.search.moves import BlindMove, blind_moves
from app.experiments.search.searcher import OUTPUTS, OutOfTime, Searcher
from app.experiments.search.small_pairs import small_pairs
from app.files.formats.pair_json import as_entry
from app.files.pairing import read_structure
from app.files.reading import is_path
from app.files.writing import write_pair
from app.geometry.graph import Graph, Pair
from app.oracle.bound import Bound, Ruling, verdicts_for
from app.oracle.compare.colouring import colouring
from app.report.figures import save
from app.report.pair_picture import pair_picture
from app.storage import Json, require_writable, write_json
from app.subjects.network import NetworkSubject

BUDGET = 60.0  # seconds
MAX_START = 100  # atoms
FILES = ("search.json", "pair.json", "pair.xyz", "pair.png")


@dataclass(frozen=True)
class Move:
    description: str
    certified: bool  # the bound sees it, so that it is a counterexample
    displacement: list[list[float]]  # of each atom, in Å


@dataclass(frozen=True)
class Search:
    """The content of `search.json`."""

    model: str
    arguments: Arguments
    bound: Bound
    seed: int
    budget: float
    seconds: float
    out_of_time: bool
    starts: int  # that were optimised
    start: str | None  # the user's structure
    moves: list[Move] | None  # of that structure, which the model cannot see
    found: bool
    own_weights: bool  # a module's or a checkpoint's, and then a find holds for those alone
    verdicts: dict[str, bool | int | None] | None = None
    oracle: Ruling | None = None
    margins: Margins | None = None
    graphs: list[Json] | None = None


@dataclass(frozen=True)
class Request:
    start: Any = None
    cutoff: float | None = None
    budget: float = BUDGET

    def __post_init__(self) -> None:
        require_positive("budget", self.budget)
        if self.cutoff is not None and self.start is None:
            raise InputError(
                "cutoff would have no effect: it connects the structure that start= names. For a "
                "model that builds its own graph, set model.bound.cutoff."
            )


def run_search(
    subject: NetworkSubject,
    request: Request,
    on_progress: Callable[[float, str], None] = lambda seconds, stage: None,
) -> tuple[Search, Pair | None]:
    require_integer("seed", subject.seed, 0, 2**32)
    graph = None if request.start is None else _structure(request, subject.bound)
    outputs = OUTPUTS if graph is None else max(OUTPUTS, 2 * graph.pos.size)
    searcher = Searcher(subject, request.budget, on_progress, outputs)
    moves: list[BlindMove] = []
    finds: list[Confusion] = []
    with suppress(OutOfTime):  # which keeps what is found by then
        if graph is None:
            finds.extend(small_pairs(searcher))
        else:
            moves.extend(blind_moves(searcher, graph))
    finds += [move.found for move in moves if move.found.is_certified]
    result = Search(
        model=subject.model.name,
        arguments=subject.model.all_arguments(),
        bound=subject.bound,
        seed=subject.seed,
        budget=request.budget,
        seconds=searcher.seconds,
        out_of_time=searcher.seconds > request.budget,
        starts=searcher.starts,
        start=None if graph is None else _name(request.start),
        moves=None if graph is None else list(map(_move, moves)),
        found=bool(finds),
        own_weights=subject.trained is not None,
    )
    if not finds:
        return result, None
    best = min(finds, key=lambda one: one.atoms)
    evidence = {"verdicts": best.oracle.verdicts, "oracle": best.oracle, "margins": best.margins}
    about = f"Two structures that {subject.model.name} confuses, and its bound does not."
    pair = replace(best.pair, name=f"Against {subject.model.name}", about=about)
    return replace(result, **evidence, graphs=list(map(as_entry, pair.graphs))), pair  # type: ignore[arg-type]


def require_room(folder: Path, request: Request) -> None:
    for name in FILES:
        require_writable(folder / name, [request.start] if is_path(request.start) else [])


def write_search(folder: Path, result: Search, pair: Pair | None) -> None:
    if pair is not None:
        facts = {"group": result.bound.group, "expected": {result.bound.group: result.verdicts}}
        write_pair(folder / "pair.json", pair, facts)
        write_pair(folder / "pair.xyz", pair, {})
        colours = colouring(verdicts_for(pair, result.bound), result.bound.hops)
        save(pair_picture(pair, *colours), folder / "pair.png")
    write_json(folder / "search.json", result)


def _structure(request: Request, bound: Bound) -> Graph:
    if None not in (request.cutoff, bound.cutoff) and request.cutoff != bound.cutoff:
        raise InputError(f"cutoff would have no effect: the model's own is {bound.cutoff:g} Å.")
    graph = read_structure(request.start, request.cutoff or bound.cutoff)
    if graph.periodic or graph.vectors is not None or not 1 < len(graph) <= MAX_START:
        raise InputError(
            f"The search starts from a molecule of 2 to {MAX_START} atoms, with no periodic cell "
            "and no node vectors."
        )
    return graph


def _name(start: Any) -> str:
    return str(start) if is_path(start) else "the given structure"


def _move(move: BlindMove) -> Move:
    before, after = move.found.pair.graphs
    return Move(move.description, move.found.is_certified, (after.pos - before.pos).tolist())
