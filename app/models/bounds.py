"""The bound of each built-in network. They stand apart, since `compare` has no torch.

>>> BOUNDS["GemNet"](num_layers=1).hops
4
"""

from collections.abc import Callable

from app.oracle.bound import Bound


def gin(num_layers: int) -> Bound:
    return Bound("wl", num_layers)


def disgnn(num_layers: int) -> Bound:
    return Bound("fwl_2", num_layers)


def schnet(num_layers: int) -> Bound:
    return Bound("igwl_2", num_layers)


def dimenet(num_layers: int) -> Bound:
    """The embedding of the edges is the test's first iteration."""
    return Bound("directional", num_layers + 1)


def spherenet(num_layers: int) -> Bound:
    """The torsion has a sense of rotation, so mirror images can differ."""
    return Bound("gwl", num_layers + 1, "SO3")


def gemnet(num_layers: int) -> Bound:
    """A block reaches two hops through its quadruplets, and one more through the atoms."""
    return Bound("gwl", 3 * num_layers + 1)


def equivariant(num_layers: int, body_order: int, order: int = 0, group: str = "O3") -> Bound:
    """A network with tensors on its nodes, whose output has tensors up to `order`.

    One layer with a scalar output sees no more than terms of its `body_order`.
    """
    if num_layers > 1 or order:
        return Bound("gwl", num_layers, group, order)
    return Bound(f"igwl_{body_order}" if body_order <= 4 else "igwl", 1, group)


def egnn(num_layers: int, order: int = 0) -> Bound:
    """One layer leaves only distances in the scalars."""
    return equivariant(num_layers, 2, order)


def with_dot_products(num_layers: int, order: int = 0, group: str = "O3") -> Bound:
    """One layer sees the dot products or norms of summed tensors, which are three-body terms."""
    return equivariant(num_layers, 3, order, group)


def mace(num_layers: int, order: int = 0, group: str = "O3", correlation: int = 3) -> Bound:
    return equivariant(num_layers, correlation + 1, order, group)


# With default settings, by the names that reports use.
BOUNDS: dict[str, Callable[..., Bound]] = {
    "GIN": gin,
    "DisGNN": disgnn,
    "SchNet": schnet,
    "DimeNet": dimenet,
    "SphereNet": spherenet,
    "GemNet": gemnet,
    "E-GNN": egnn,
    "GVP-GNN": with_dot_products,
    "PaiNN": with_dot_products,
    "TFN": with_dot_products,
    "MACE": mace,
}
