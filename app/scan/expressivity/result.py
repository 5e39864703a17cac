"""What models cannot tell apart in a data set. The names are keys of the scan's JSON.

Floors, spreads and costs are in the label's unit, and cutoffs in Å.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from app.geometry.graph import Graph
from app.oracle.orders import Need
from app.scan.reading.result import DataRead
from app.stored import unstored

STANDARD_ERRORS = 2  # how far a twist's true cost may lie from the fitted one: about 95% sure

CostOnFrames = Callable[[Sequence[Graph]], float]  # of a twist, as an RMSE


class ConfusedFrames(TypedDict):
    """What one test cannot tell apart. The lists have one entry for each class."""

    classes: list[list[int]]  # of frames with one colour, duplicates included
    distinct_structures: list[int]
    label_spreads: list[float] | None  # the largest label less the smallest
    rmse_floor: float | None
    smallest_depth: int | None  # at which no different structures collide; None if there is none
    smallest_cutoff: float | None  # of those given, at which none collide at the model's depth


class Forces(TypedDict):
    """Atoms, each as `[frame, atom]`, with the same surroundings and forces of different sizes."""

    hops: int | None  # out to which the surroundings agree; None for any depth
    classes: list[list[list[int]]]
    spreads: list[float]  # of the size of the force, in each class
    rmse_floor: float


class Twist(TypedDict):
    """A rotation about one kind of bond, along which the labels vary or may vary."""

    kind: str  # such as CH3–CH3
    frame: int  # of an example, with the two `atoms` on its axis
    atoms: list[int]
    evidence: str  # "forces" or "labels"
    is_clear: bool  # the labels depend on it by more than chance
    cost: float  # the RMSE of a frame's label that is left to a model which does not see it
    cost_error: float  # its standard error
    needs: list[list[Need]]  # to see it, for each cutoff


class Hops(TypedDict):
    """How many edges a message needs to cross a frame."""

    median: int
    max: int


class AtCutoff(TypedDict):
    """The training frames at one cutoff."""

    cutoff: float
    rmse_floors: dict[str, float | None]  # by test
    colliding_frames: dict[str, int]  # by test; with a different structure
    smallest_depths: dict[str, int | None]  # by test
    needs: list[Need]  # to keep all structures apart and see all clear twists
    share_in_pieces: float  # of the frames
    hops: Hops
    neighbours: float  # of an atom, on average


class CutoffAdvice(TypedDict):
    """The best of the cutoffs that were given."""

    cutoff: float
    layers: int  # that span a typical frame, and remove the collisions that depth can
    keeps_frames_whole: bool
    separates_all: bool


@dataclass(frozen=True, kw_only=True)
class Expressivity(DataRead):
    """What the tests confuse.

    Attributes:
        periodic_depth: The iterations up to which crystals were followed, if there are any.
        tests: By its key, what each test confuses at the first cutoff.
        undecided: The keys of the tests that were too costly on this set.
        forces: For a label on the atoms, the atoms that collide at the first cutoff.
        needs: The least tensor orders and depths that the set asks for, at the first cutoff.
        twists: Those that the labels depend on, and that a cheap network barely sees.
        by_cutoff: A summary for each cutoff.
        advice: Which of them to choose.
        twist_costs: By kind, a function that gives a twist's cost on other frames.
    """

    periodic_depth: int | None
    tests: dict[str, ConfusedFrames]
    undecided: list[str]
    forces: Forces | None
    needs: list[Need]
    twists: list[Twist]
    by_cutoff: list[AtCutoff]
    advice: CutoffAdvice
    twist_costs: Mapping[str, CostOnFrames] = unstored()
