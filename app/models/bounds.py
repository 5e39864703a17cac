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


def equivariant(
    num_layers: int, body_order: int, max_ell: int, has_tensors: bool, group: str
) -> Bound:
    """A network whose nodes hand on tensors up to `max_ell`. Its output may have them too.

    One layer with a scalar output sees no more than terms of its `body_order`.
    """
    order = max_ell if has_tensors else 0
    in_one_layer = f"igwl_{body_order}" if body_order <= 4 else "igwl"
    test = "gwl" if num_layers > 1 or order else in_one_layer
    return Bound(test, num_layers, group, order, message_order=max_ell)


def egnn(num_layers: int, has_tensors: bool = False) -> Bound:
    """One layer leaves only distances in the scalars."""
    return equivariant(num_layers, 2, 1, has_tensors, "O3")


def with_vectors(num_layers: int, has_tensors: bool = False) -> Bound:
    """One layer sees the dot products of summed vectors, which are three-body terms."""
    return equivariant(num_layers, 3, 1, has_tensors, "O3")


def tfn(num_layers: int, has_tensors: bool = False, max_ell: int = 2, group: str = "O3") -> Bound:
    """One layer sees the norms of summed tensors, which are three-body terms."""
    return equivariant(num_layers, 3, max_ell, has_tensors, group)


def mace(
    num_layers: int,
    has_tensors: bool = False,
    max_ell: int = 2,
    group: str = "O3",
    correlation: int = 3,
) -> Bound:
    return equivariant(num_layers, correlation + 1, max_ell, has_tensors, group)


# With default settings, by the names that reports use.
BOUNDS: dict[str, Callable[..., Bound]] = {
    "GIN": gin,
    "DisGNN": disgnn,
    "SchNet": schnet,
    "DimeNet": dimenet,
    "SphereNet": spherenet,
    "GemNet": gemnet,
    "E-GNN": egnn,
    "GVP-GNN": with_vectors,
    "PaiNN": with_vectors,
    "TFN": tfn,
    "MACE": mace,
}
USUAL_PRODUCTS, MOST_PRODUCTS = 4, 7  # the orders that MACE multiplies, by default and at most
OF_ANY_ORDER = ("TFN", "MACE")  # these take `max_ell` and `group`
