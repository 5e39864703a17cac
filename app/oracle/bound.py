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

# How a model's result compares with what its bound allows.
AT = "at the bound"
BELOW = "below the bound"
IMPOSSIBLE = "impossible, as expected"
BEATS = "beats the bound"


@dataclass(frozen=True)
class Bound:
    """The model separates nothing that `test` does not within `hops` iterations under `group`.

    Attributes:
        test: The key of a test in the hierarchy, such as `"gwl"`.
        hops: How many edges away a node can have an effect, which is usually the number of layers.
        group: `"O3"` if the model gives mirror images one output, and else `"SO3"`.
        order: The highest tensor order in its output: 0 if that is invariant, None if unlimited.
        cutoff: In Å, for a model that builds its own neighbour list.
        message_order: The highest tensor order in a node's messages. It tightens GWL to GWL(L).
        local: False for a global model, in which every atom affects every other at any distance.
            It may separate any two structures that differ under `group`.
        sees_state: Whether it reads each frame's charge and spin, which a fit gives it.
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
        """The key of the tightest test that bounds the model.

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
        if self.cutoff is None:
            return pair
        return at_cutoff(pair, self.cutoff)


@dataclass(frozen=True, kw_only=True)
class Ruling(Bound):
    """A bound, applied to one pair.

    Attributes:
        iteration: At which the bound's test separates the pair, or None for never.
        lowest_order: For two orientations of one structure, the order that can tell them apart.
        distinguishable: Whether the bound allows the model to separate the pair.
        verdicts: Those of all tests, as in a comparison.
        periodic_depth: The iteration up to which GWL's "never" is known, for two crystals.
        needs: The least combinations of tensor order and depth that separate the pair.
    """

    iteration: int | None
    lowest_order: int | None
    distinguishable: bool
    verdicts: dict[str, bool | int | None]
    periodic_depth: int | None = None
    needs: list[Need] = field(default_factory=list)


def ruling(pair: Pair, bound: Bound) -> Ruling:
    """Work out whether a model under `bound` can separate the pair.

    >>> from app.families.kchains import kchains
    >>> [ruling(kchains(4), Bound("gwl", hops)).distinguishable for hops in (2, 3)]
    [False, True]
    """
    return ruling_from(verdicts_for(pair, bound), pair, bound)


def verdicts_for(pair: Pair, bound: Bound) -> PairVerdicts:
    """Judge the pair as a model under `bound` sees it: with its edges, group and depth."""
    further = []
    if not TESTS[bound.key].by_default:
        further.append(bound.key)
    return judge(bound.as_seen(pair), bound.group, max(bound.hops, 1), further)


def ruling_from(verdicts: PairVerdicts, pair: Pair, bound: Bound) -> Ruling:
    """The `ruling`, where the result of `verdicts_for(pair, bound)` is at hand already."""
    if bound.test in verdicts.undecided:  # the next stronger test bounds the model too
        stronger = next(key for key in verdicts.iterations if bound.test in weaker_than(key))
        bound = replace(bound, test=stronger)
    if bound.test not in verdicts.iterations:
        raise InputError(f"The {bound.test} test, this model's bound, is undefined with vectors.")

    iteration = verdicts.iterations[bound.key]
    needed_order = None
    if pair.oriented:
        needed_order = lowest_order(bound.as_seen(pair), bound.group)
        if needed_order is None:
            possible = False
        else:
            possible = bound.order is None or bound.order >= needed_order
    elif not bound.local:
        possible = not verdicts.isomorphic
    else:
        possible = iteration is not None and iteration <= bound.hops

    periodic_depth = verdicts.periodic_depth
    if verdicts.isomorphic:  # their "never" holds at any depth
        periodic_depth = None
    return Ruling(
        **asdict(bound),
        iteration=iteration,
        lowest_order=needed_order,
        distinguishable=possible,
        verdicts=verdicts.as_dict(),
        periodic_depth=periodic_depth,
        needs=verdicts.needs,
    )


def outcome(solved: bool, distinguishable: bool) -> str:
    """Name a model's result, from whether it `solved` a pair and whether its bound allows that."""
    if solved and distinguishable:
        return AT
    if distinguishable:
        return BELOW
    if solved:
        return BEATS
    return IMPOSSIBLE
