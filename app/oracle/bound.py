"""What a model declares about itself, and what the oracle then allows it on a pair."""

from dataclasses import asdict, dataclass, field, replace

from app.errors import InputError, refuse_unused, require_choice, require_integer, require_positive
from app.geometry.graph import Pair
from app.geometry.motion import GROUPS
from app.geometry.neighbours import at_cutoff
from app.oracle.hierarchy import TESTS, order_key, require_test, weaker_than
from app.oracle.orders import Need
from app.oracle.orientation import lowest_order
from app.oracle.verdicts import PairVerdicts, judge

AT, BELOW = "at the bound", "below the bound"
IMPOSSIBLE, BEATS = "impossible, as expected", "beats the bound"


@dataclass(frozen=True)
class Bound:
    """The model separates nothing that `test` does not within `hops` iterations under `group`.

    `order` is the highest tensor order in its output: 0 if that is invariant, None if unlimited.
    `cutoff`, in Å, is that of a model which builds its own neighbour list.
    `message_order` is the highest tensor order that a node hands on, which tightens GWL to GWL(L).
    `local` is false for a global model, in which every atom hears every other at any distance. It
    may separate any two structures that differ under `group`.
    `sees_state` says whether it reads each frame's charge and spin, which a fit gives it.
    """

    test: str
    hops: int
    group: str = "O3"
    order: int | None = 0
    cutoff: float | None = None
    message_order: int | None = None
    local: bool = True
    sees_state: bool = False

    def __post_init__(self) -> None:
        require_test("bound.test", self.test)
        require_choice("bound.group", self.group, GROUPS)
        require_integer("bound.hops", self.hops, 0)
        if not isinstance(self.sees_state, bool):
            raise InputError(f"bound.sees_state must be true or false, not {self.sees_state!r}.")
        if self.order is not None:
            require_integer("bound.order", self.order, 0)
        if self.cutoff is not None:
            require_positive("bound.cutoff", self.cutoff)
        if self.message_order is not None:
            require_integer("bound.message_order", self.message_order, 0, 10**6)
            if self.test not in {"gwl", "igwl", *weaker_than("igwl")}:
                refuse_unused(["bound.message_order"], f"it tightens gwl, and not {self.test}")
        if not isinstance(self.local, bool):
            raise InputError(f"bound.local must be true or false, not {self.local!r}.")
        if not self.local and self.key != "gwl":
            refuse_unused(["bound.test and bound.message_order"], "a global model has neither")

    @property
    def key(self) -> str:
        """Of the tightest test that bounds the model.

        >>> Bound("gwl", 3, message_order=2).key
        'gwl_l2'
        """
        if self.test == "gwl" and self.message_order is not None:
            return order_key(self.message_order)
        return self.test

    def as_seen(self, pair: Pair) -> Pair:
        """The pair with the edges that the model uses."""
        if not pair.has_positions and (TESTS[self.test].needs_positions or self.cutoff):
            raise InputError(
                "These graphs have no positions, and the model is geometric: its bound is "
                f"{self.test}. Take gin or disgnn, or declare model.bound.test=wl for your own."
            )
        return pair if self.cutoff is None else at_cutoff(pair, self.cutoff)


@dataclass(frozen=True, kw_only=True)
class Ruling(Bound):
    """A bound, applied to one pair."""

    iteration: int | None  # at which the bound's test separates the pair
    lowest_order: int | None  # of the tensors that can tell two orientations apart
    distinguishable: bool
    verdicts: dict[str, bool | int | None]
    periodic_depth: int | None = None  # up to which GWL's "never" is known, for two crystals
    needs: list[Need] = field(default_factory=list)


def ruling(pair: Pair, bound: Bound) -> Ruling:
    """Whether a model under `bound` can separate the pair.

    >>> from app.families.kchains import kchains
    >>> [ruling(kchains(4), Bound("gwl", hops)).distinguishable for hops in (2, 3)]
    [False, True]
    """
    return ruling_from(verdicts_for(pair, bound), pair, bound)


def verdicts_for(pair: Pair, bound: Bound) -> PairVerdicts:
    further = [] if TESTS[bound.key].by_default else [bound.key]
    return judge(bound.as_seen(pair), bound.group, max(bound.hops, 1), further)


def ruling_from(verdicts: PairVerdicts, pair: Pair, bound: Bound) -> Ruling:
    if bound.test in verdicts.undecided:  # the next stronger test bounds the model too
        stronger = next(key for key in verdicts.iterations if bound.test in weaker_than(key))
        bound = replace(bound, test=stronger)
    if bound.test not in verdicts.iterations:
        raise InputError(f"The {bound.test} test, this model's bound, is undefined with vectors.")
    iteration = verdicts.iterations[bound.key]
    needed_order = lowest_order(bound.as_seen(pair), bound.group) if pair.oriented else None
    if pair.oriented:
        possible = needed_order is not None and (bound.order is None or bound.order >= needed_order)
    elif not bound.local:
        possible = not verdicts.isomorphic
    else:
        possible = iteration is not None and iteration <= bound.hops
    return Ruling(
        **asdict(bound),
        iteration=iteration,
        lowest_order=needed_order,
        distinguishable=possible,
        verdicts=verdicts.as_dict(),
        periodic_depth=None if verdicts.isomorphic else verdicts.periodic_depth,
        needs=verdicts.needs,
    )


def outcome(solved: bool, distinguishable: bool) -> str:
    if distinguishable:
        return AT if solved else BELOW
    return BEATS if solved else IMPOSSIBLE
