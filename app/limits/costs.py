"""The network that stands for a rung, and what its training step costs."""

from app.linear.ladder.rungs import Rung
from app.models import bounds
from app.oracle.bound import Bound

# By layers, order and body order: the µs for each atom and for each edge, of our MACE at width 16
# on one core, with forces. `python -m benchmarks.step_costs` measures them.
STEP_COSTS = {
    (1, 0, 2): (59, 2.3),
    (1, 1, 3): (66, 2.9),
    (1, 1, 4): (67, 2.9),
    (1, 2, 3): (64, 4.4),
    (1, 2, 4): (67, 4.5),
    (1, 3, 3): (71, 5.8),
    (1, 3, 4): (89, 5.7),
    (2, 0, 2): (98, 3.4),
    (2, 1, 3): (128, 5.9),
    (2, 1, 4): (110, 6.6),
    (2, 2, 3): (167, 12.4),
    (2, 2, 4): (214, 12.2),
    (2, 3, 3): (250, 30.0),
    (2, 3, 4): (276, 36.5),
    (3, 0, 2): (108, 6.7),
    (3, 1, 3): (197, 6.8),
    (3, 1, 4): (148, 8.9),
    (3, 2, 3): (217, 21.4),
    (3, 2, 4): (237, 21.1),
    (3, 3, 3): (297, 56.9),
    (3, 3, 4): (600, 50.2),
}


def step_cost(rung: Rung, neighbours: float) -> float:
    """In µs an atom, where an atom has that many `neighbours` within the rung's cutoff."""
    of_the_atom, of_an_edge = STEP_COSTS[rung.layers, rung.order, rung.body_order]
    return of_the_atom + of_an_edge * neighbours


def correlation(rung: Rung) -> int:
    """MACE's. At order 0, products of densities still see only distances, and they help."""
    return rung.body_order - 1 if rung.order else 2


def model_keys(rung: Rung) -> list[str]:
    """
    >>> " ".join(model_keys(Rung(5.0, 1, 2, 3)))
    'model=mace model.num_layers=1 model.max_ell=2 model.correlation=2'
    """
    keys = {"num_layers": rung.layers, "max_ell": rung.order, "correlation": correlation(rung)}
    return ["model=mace", *(f"model.{key}={value}" for key, value in keys.items())]


def bound_of(rung: Rung) -> Bound:
    """The test that neither the rung nor its network can beat."""
    if not rung.order:
        return bounds.schnet(rung.layers)
    return bounds.mace(rung.layers, max_ell=rung.order, correlation=correlation(rung))
