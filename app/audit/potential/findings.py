"""A finding about a potential, with the probes that show it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from app.audit.potential.captions import in_words, is_a_twist
from app.files.in_memory import from_atoms
from app.geometry.graph import Pair
from app.geometry.neighbours import DEFAULT_CUTOFF
from app.oracle.bound import Bound
from app.report.blocks import Finding, Kind, Structure, Structures
from app.report.structures import difference, from_the_widest_side, motion
from app.subjects.potential import Probes

VISITED = "visited"
EXTREME = "extreme"
ACCESSIBLE_ENERGY = 5.0  # eV an atom; simulations at any usual temperature stay far below it
LONGEST_PATH = 5  # probes; of a path the two ends are shown, and of a longer list the first two


@dataclass(frozen=True)
class ProbeFinding(Finding):
    """A finding that names the probes behind it.

    Attributes:
        structures: Their picture, which is not stored.
        evidence: Plots or tables of their labels, which are not stored either.
        probes: The names of all the probes behind it.
        worst: The names of those to look at, where that is not plain.
        shows: What its script prints: "energy", "forces" or "stress".
        region: `VISITED` or `EXTREME`, for a fault at one geometry.
    """

    structures: Any = field(default=(), repr=False, compare=False, kw_only=True)
    evidence: Any = field(default=(), repr=False, compare=False, kw_only=True)
    probes: Sequence[str] = ()
    worst: Sequence[str] = ()
    shows: str = "energy"
    region: str | None = None

    def smallest_case(self) -> list[str]:
        """The names of the fewest probes that show it."""
        if self.worst:
            names = self.worst
        elif len(self.probes) > LONGEST_PATH:
            names = self.probes[:2]
        else:
            names = [self.probes[0], self.probes[-1]]
        return list(dict.fromkeys(names))

    def with_structures(self, probes: Probes, bound: Bound | None) -> Self:
        """A copy with a picture of its smallest case, if all its probes are at hand.

        Args:
            probes: The structures, by name.
            bound: The potential's layers and cutoff, at which a difference is drawn.
        """
        if not self.probes or not set(self.probes) <= probes.keys():
            return self
        names = self.smallest_case()
        captions = [in_words(name, probes[name]) for name in names]
        graphs = [from_atoms(probes[name]).graph for name in names]
        if len(names) == 2 and all(map(is_a_twist, names)):
            picture = motion("", captions, graphs)
        elif self.kind == Kind.BLIND_SPOT or self.key == "bound":
            first, second = graphs
            pair = Pair((first, second), tolerance=1e-4, rounded=True)
            bound = bound or Bound("gwl", 2, cutoff=DEFAULT_CUTOFF)
            picture = difference("", pair, bound, captions)
        else:
            structures = list(map(Structure, captions, graphs))
            picture = Structures("The probes behind it.", partial(from_the_widest_side, structures))
        return replace(self, structures=[picture])


def region_behind(barrier: float) -> str:
    """The region of a fault that lies behind a barrier of so many eV an atom."""
    if barrier < ACCESSIBLE_ENERGY:
        return VISITED
    return EXTREME


def who_gets_there(region: str) -> str:
    """A sentence that says what the region means for the user."""
    if region == VISITED:
        return "Simulations can get there."
    return "Only collisions, or atoms placed that close, get there."
