"""What a probe may ask of the thing that it probes."""

from collections.abc import Callable, Sequence
from typing import Protocol

from app.geometry.graph import Array, Graph, Pair

Function = Callable[[Sequence[Graph]], Array]  # to `[graphs, width]`, in float64
ROUNDING = 1e-15  # relative, in float64


class Subject(Protocol):
    @property
    def functions(self) -> Sequence[Function]:
        """One for each set of weights that stands for the subject."""

    @property
    def rounding(self) -> float:
        """Relative, of its outputs."""

    def as_seen(self, pair: Pair) -> Pair:
        """The pair with the edges that the subject uses."""


def invariance_limit(subject: Subject) -> float:
    """The largest relative change under a symmetry that passes for rounding."""
    return max(1e-10, 100 * subject.rounding)
