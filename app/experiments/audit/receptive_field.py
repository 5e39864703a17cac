"""How many hops a model really looks, measured from its pooled outputs alone."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from app.experiments.audit.probes import marked_helices, moved_components, rewired
from app.models.separation import separation

BEYOND = 2  # hops past the declared ones that are still measured


def check_receptive_field(networks: Sequence[nn.Module], declared: int) -> dict[str, Any]:
    """`ok` is None where the controls fail; `measured` stops at `declared + BEYOND`."""
    hears_strangers = separation(networks, moved_components()).separated
    hears_edges = separation(networks, rewired()).separated
    measured = _hops(networks, declared + BEYOND)
    given_edges = None
    if hears_strangers is not None and hears_edges is not None:
        given_edges = not hears_strangers and (hears_edges or not measured)
    ok = given_edges and (None if measured is None else measured <= declared)
    return {"ok": ok, "declared": declared, "measured": measured, "uses_given_edges": given_edges}


def _hops(networks: Sequence[nn.Module], most: int) -> int | None:
    """A node that looks t hops hears two marks that are up to 2t hops apart."""
    far = 2 * most + 1
    for distance in range(far - 1, 0, -1):
        heard = separation(networks, marked_helices(distance, far)).separated
        if heard is not False:
            return None if heard is None else (distance + 1) // 2
    return 0
