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
    """A move of the user's structure that the model cannot see.

    Attributes:
        description: The move in words, with atoms counted from 0.
        certified: Whether the bound sees it, or would at a higher tensor order.
        cause: Why the model does not see it. None if the bound's test does not either.
        needs: The least combinations of tensor order and depth that see it.
        displacement: Of each atom, `[atoms, 3]` in Å.
        remedy: A setting with which the rebuilt network sees it.
        pair: The structure before and after.
    """

    description: str
    certified: bool
    cause: Cause | None
    needs: list[Need]
    displacement: list[list[float]]
    remedy: str | None = None
    pair: Pair = unstored()


@dataclass(frozen=True)
class Search:
    """The fields from `cause` on describe the smallest find, and are None without one."""

    model: str
    arguments: Arguments
    bound: Bound
    seed: int
    budget: float  # s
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
