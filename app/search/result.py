"""What a search finds. The names are the keys of `search.json`."""

from dataclasses import dataclass

from app.config.schema import Arguments
from app.geometry.graph import Pair
from app.oracle.bound import Bound, Ruling
from app.oracle.demands import Cause
from app.oracle.orders import Need
from app.search.certificate import Margins
from app.stored import Json, unstored


@dataclass(frozen=True)
class Move:
    description: str
    certified: bool  # the bound sees it, or would at a higher tensor order
    cause: Cause | None
    needs: list[Need]
    displacement: list[list[float]]  # of each atom, in Å
    remedy: str | None = None  # a setting with which the rebuilt network sees it
    pair: Pair = unstored()


@dataclass(frozen=True)
class Search:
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
    cause: Cause | None = None  # of the find
    remedy: str | None = None  # a setting with which the rebuilt network separates it
    verdicts: dict[str, bool | int | None] | None = None
    oracle: Ruling | None = None
    margins: Margins | None = None
    graphs: list[Json] | None = None
    pair: Pair | None = unstored()
