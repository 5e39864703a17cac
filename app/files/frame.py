"""One structure as it came from a file or from the user's program."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from app.geometry.graph import Graph

DEFAULT_TOLERANCE = 1e-4  # Å; covers five decimals and a trip through float32


@dataclass(frozen=True, eq=False, slots=True)
class Frame:
    graph: Graph
    tolerance: float = DEFAULT_TOLERANCE
    properties: Mapping[str, Any] = field(default_factory=dict)
    has_edges: bool = False  # the source lists edges, though maybe none


def tolerance_for(decimals: int) -> float:
    """Rounding moves two copies of an atom at most √3 last digits apart; the fit needs slack.

    Fewer than three decimals mean round numbers typed by hand, not coarse rounding.
    """
    return max(3 / 10 ** max(decimals, 3), DEFAULT_TOLERANCE)
