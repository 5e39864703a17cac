"""What a probe may ask of the thing that it probes."""

from collections.abc import Callable, Sequence
from typing import Protocol

from app.geometry.graph import Array, Graph

Function = Callable[[Sequence[Graph]], Array]  # to `[graphs, width]`, in float64


class Subject(Protocol):
    @property
    def functions(self) -> Sequence[Function]:
        """One for each set of weights that stands for the subject."""
