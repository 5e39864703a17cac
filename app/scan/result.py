"""What a scan finds. The names are the keys of its JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from app.files.summary import LabelSummary
from app.geometry.graph import Graph
from app.oracle.orders import Need
from app.scan.dataset import Skipped, Source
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


class Repeat(TypedDict):
    test_frame: int
    training_frame: int


class NearRepeat(Repeat):
    distance: float


class Count(TypedDict):
    within: float
    frames: int  # test frames with a training frame this close; without any, frames with another


class Suspect(TypedDict):
    """Two frames of nearly one shape whose labels differ."""

    frame: int
    other_frame: int
    other_is_test: bool
    distance: float
    label_difference: float


class BadFrame(TypedDict):
    frame: int
    is_test: bool
    reason: str


class States(TypedDict):
    """Frames of one geometry in several states, and what ignoring those costs."""

    classes: list[list[int]]
    rmse_floor: float | None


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


class Histogram(TypedDict):
    bin_width: float
    neighbours: list[float]  # of an atom, on average, at each distance


class Written(TypedDict):
    path: str
    frames: int
    near_duplicates: list[int]  # left out
    leaking: list[int]
    bad: list[int]
    kept_copies: list[int]  # duplicates that stay, since their labels differ


@dataclass(frozen=True)
class Scan:
    """Frames are counted from 0, through all sources in order."""

    frames: int
    sources: list[Source]
    cutoff: float
    cutoffs: list[float]
    layers: int | None
    group: str
    tolerance: float  # the finest of any frame
    periodic_depth: int | None
    label: str | None
    label_unit: str | None  # of the floors and of differences in the label, where it is known
    labels: LabelSummary  # of the training frames
    what_was_read: str  # the same as a sentence
    duplicates: list[list[int]]
    duplicates_rmse_floor: float | None
    tests: dict[str, Confusion]
    repeats: list[Repeat] | None
    test_frames: int | None
    test_sources: list[Source] | None
    coarsest_tolerance: float
    undecided: list[str]
    within: float
    near_duplicates: list[list[int]]
    near_repeats: list[NearRepeat] | None
    near_counts: list[Count]
    suspect_labels: list[Suspect]
    bad_frames: list[BadFrame]
    label_warnings: list[str]
    charge_and_spin: States
    forces: Forces | None
    needs: list[Need]  # at the first cutoff
    twists: list[Twist]
    by_cutoff: list[AtCutoff]
    advice: Advice
    distances: Histogram
    written: Written | None
    skipped: list[Skipped]
    notes: list[str]
    twist_costs: Mapping[str, CostOnFrames] = unstored()  # by kind

    def amount(self, value: float | None) -> str:
        """A floor or a difference in the label, with its unit."""
        return f"{value:.3g} {self.label_unit or ''}".rstrip()


@dataclass(frozen=True)
class GraphScan:
    """The keys are those of `Scan` that need no geometry."""

    frames: int
    sources: list[Source]
    layers: int | None
    label: str | None
    duplicates: list[list[int]]
    tests: dict[str, Confusion]
    repeats: list[Repeat] | None
    test_frames: int | None
    test_sources: list[Source] | None
    undecided: list[str]  # "isomorphic", if two graphs that may be duplicates count as different
    skipped: list[Skipped]
