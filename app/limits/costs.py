"""The network that stands for a rung, and what its training step costs."""

from app.linear.ladder.rungs import Rung
from app.models import bounds
from app.oracle.bound import Bound

# By layers, order and body order: the µs for each atom and for each edge, of our MACE at width 16
# on one core, with forces. `python -m benchmarks.step_costs` measures them.
STEP_COSTS = {
    (1, 0, 2): (24, 0.7),
    (1, 1, 3): (20, 1.3),
    (1, 1, 4): (14, 1.1),
    (1, 2, 3): (28, 1.2),
    (1, 2, 4): (18, 1.6),
    (1, 3, 3): (17, 2.2),
    (1, 3, 4): (17, 2.3),
    (2, 0, 2): (20, 1.3),
    (2, 1, 3): (28, 2.3),
    (2, 1, 4): (47, 2.2),
    (2, 2, 3): (58, 4.8),
    (2, 2, 4): (61, 4.6),
    (2, 3, 3): (70, 10.4),
    (2, 3, 4): (108, 10.1),
    (3, 0, 2): (51, 1.7),
    (3, 1, 3): (57, 4.0),
    (3, 1, 4): (62, 3.8),
    (3, 2, 3): (92, 7.6),
    (3, 2, 4): (98, 7.2),
    (3, 3, 3): (138, 16.1),
    (3, 3, 4): (155, 17.2),
}


def step_cost(rung: Rung, neighbours: float) -> float:
    """In µs an atom, where an atom has that many `neighbours` within the rung's cutoff.

    Timings scatter, and no network costs less than one that it contains.
    """
    return max(
        of_the_atom + of_an_edge * neighbours
        for settings, (of_the_atom, of_an_edge) in STEP_COSTS.items()
        if rung.contains(Rung(rung.cutoff, *settings))
    )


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
