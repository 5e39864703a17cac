"""k-chains (Joshi et al. 2023): how far geometric information travels."""

from app.errors import require_integer
from app.families.shapes import chain
from app.geometry.graph import Pair

MAX_K = 2000


def kchains(k: int) -> Pair:
    """Build k nodes in a line, 1 Å apart, with two ends that lean to opposite sides or one side."""
    require_integer("data.k", k, 2, MAX_K)
    line = [(0.0, y, 0.0) for y in range(k)]
    end = (0.8, k - 0.4, 0.0)
    trans = chain([(-0.8, -0.6, 0.0), *line, end])
    cis = chain([(0.8, -0.6, 0.0), *line, end])
    about = f"A counterexample to IGWL, and to GWL with fewer than {k // 2 + 1} iterations."
    return Pair((trans, cis), f"{k}-chains", about)
