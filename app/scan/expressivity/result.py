"""What models cannot tell apart in a data set. The names are keys of the scan's JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from app.geometry.graph import Graph
from app.oracle.orders import Need
from app.scan.reading.result import DataRead
from app.stored import unstored

CostOnFrames = Callable[[Sequence[Graph]], float]  # of a twist, as an RMSE


class Confusion(TypedDict):
    """What one test cannot tell apart. The lists have one entry for each class."""

    classes: list[list[int]]
    distinct_structures: list[int]
    label_spreads: list[float] | None
    rmse_floor: float | None
    smallest_depth: int | None
    smallest_cutoff: float | None


class Forces(TypedDict):
    """Atoms, each as `[frame, atom]`, with the same surroundings and forces of different sizes."""

    hops: int | None
    classes: list[list[list[int]]]
    spreads: list[float]
    rmse_floor: float


class Twist(TypedDict):
    """A turn about one kind of bond, along which the labels vary or may vary."""

    kind: str  # such as CH3–CH3
    frame: int  # of an example, with the two `atoms` on its axis
    atoms: list[int]
    evidence: str  # "forces" or "labels"
    is_clear: bool
    cost: float  # the RMSE of a frame's label that is left to a model which does not see it
    cost_error: float
    needs: list[list[Need]]  # to see it, for each cutoff


class Hops(TypedDict):
    median: int
    max: int


class AtCutoff(TypedDict):
    cutoff: float
    rmse_floors: dict[str, float | None]  # by test
    colliding_frames: dict[str, int]  # by test; with a different structure
    smallest_depths: dict[str, int | None]
    needs: list[Need]
    share_in_pieces: float
    hops: Hops
    neighbours: float  # of an atom, on average


class Advice(TypedDict):
    cutoff: float
    layers: int  # that span a typical frame, and remove the collisions that depth can
    keeps_frames_whole: bool
    separates_all: bool


@dataclass(frozen=True, kw_only=True)
class Expressivity(DataRead):
    periodic_depth: int | None
    tests: dict[str, Confusion]
    undecided: list[str]
    forces: Forces | None
    needs: list[Need]  # at the first cutoff
    twists: list[Twist]
    by_cutoff: list[AtCutoff]
    advice: Advice
    twist_costs: Mapping[str, CostOnFrames] = unstored()  # by kind
