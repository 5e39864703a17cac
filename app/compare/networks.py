"""Which built-in networks can separate a pair, and with which settings, by their bounds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from app.geometry.graph import Pair
from app.models.bounds import BOUNDS, MOST_PRODUCTS, OF_ANY_ORDER, USUAL_PRODUCTS
from app.oracle.bound import Bound
from app.oracle.harmonics import HIGHEST, harmonic_order
from app.oracle.verdicts import PairVerdicts, judge

Settings = dict[str, Any]

SEVERAL_LAYERS = 2  # from here on a network's bound keeps its test, and only the hops grow


@dataclass(frozen=True)
class Networks:
    """The built-in networks by name, sorted by what their bounds allow on a pair.

    A network that is in none of these has a bound whose test was not run.

    Attributes:
        able: Those that may separate it, by the fewest layers and the overrides that they need.
        never: Those that cannot at any depth, with their default settings.
        unknown: Those for which the crystals were not followed far enough.
        too_coarse: Those whose harmonics miss, in one layer, the angles that differ.
        loose: Those whose bound knows no tensor order, on a pair that takes tensors.
    """

    able: dict[tuple[int, str], list[str]] = field(default_factory=dict)
    never: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    too_coarse: list[str] = field(default_factory=list)
    loose: list[str] = field(default_factory=list)


def networks(pair: Pair, verdicts: PairVerdicts) -> Networks:
    """Sort the built-in networks, given the `verdicts` on a pair of different structures."""
    verdicts_under = cache(partial(_as_networks_see_it, pair, verdicts))
    result = Networks()
    for name, bound_of in BOUNDS.items():
        bound = bound_of(SEVERAL_LAYERS)
        seen = verdicts_under(bound.group)
        if bound.test not in seen.iterations:
            continue
        can_by_default = seen.iteration(bound.key) is not None
        if can_by_default and bound.key == "gwl" and seen.iterations["igwl"] is None:
            result.loose.append(name)
            continue
        if not can_by_default:
            if bound.test == "gwl" and _may_differ_further_out(seen):
                result.unknown.append(name)
            else:
                result.never.append(name)

        # A change of settings is listed only if it saves layers over all smaller changes.
        fewest = None
        for settings in _settings_to_try(name, verdicts_under(verdicts.joint.group)):
            changed_bound_of = partial(bound_of, **settings)
            group = changed_bound_of(SEVERAL_LAYERS).group
            layers = _fewest_layers(changed_bound_of, verdicts_under(group))
            if layers is not None and (fewest is None or layers < fewest):
                fewest = layers
                result.able.setdefault((layers, _overrides(name, settings)), []).append(name)
            elif can_by_default and not settings:
                result.too_coarse.append(name)
    return result


def order_for_angles(verdicts: PairVerdicts, body_order: int) -> int:
    """The order of harmonics that one layer of `body_order` 3 or 4 needs to see the difference.

    It is 0 where no order is known to be too low, as when distances alone show the difference.
    """
    iterations = verdicts.iterations
    if iterations["igwl_2"] in (0, 1) or iterations.get(f"igwl_{body_order}") != 1:
        return 0
    return harmonic_order(verdicts.joint, body_order) or 0


def _as_networks_see_it(pair: Pair, verdicts: PairVerdicts, group: str) -> PairVerdicts:
    """The verdicts under a network's own group, and without node vectors, which none reads."""
    joint = verdicts.joint
    known = verdicts.iterations
    # SO(3) can only be earlier than O(3), and every network of ours reaches the first hop.
    differ_at_once = known["igwl_2"] in (0, 1) and known["gwl"] == known["igwl_2"]
    if joint.vectors is None and (group == joint.group or differ_at_once):
        return verdicts

    first = replace(pair.graphs[0], vectors=None)
    second = replace(pair.graphs[1], vectors=None)
    seen = judge(replace(pair, graphs=(first, second)), group, joint.periodic_depth)
    if "fwl_2" in known:  # it depends neither on the group nor on vectors
        return replace(seen, iterations=seen.iterations | {"fwl_2": known["fwl_2"]})
    return seen


def _may_differ_further_out(verdicts: PairVerdicts) -> bool:
    """Whether two different crystals are alike as far as GWL has followed them."""
    if not verdicts.joint.periodic or verdicts.isomorphic:
        return False
    return verdicts.iterations["gwl"] is None


def _settings_to_try(name: str, verdicts: PairVerdicts) -> Iterator[Settings]:
    """The defaults, and then the changes that may help, from the smallest on."""
    yield {}
    if name not in OF_ANY_ORDER:
        return
    default_order = BOUNDS[name](SEVERAL_LAYERS).message_order or 0
    highest_order = HIGHEST
    if name == "MACE":
        highest_order = MOST_PRODUCTS

    orders = {need["order"] for need in verdicts.needs}
    for body_order in (3, 4):
        orders.add(order_for_angles(verdicts, body_order))
    helpful_orders = [order for order in sorted(orders) if default_order < order <= highest_order]
    for order in helpful_orders:
        yield {"max_ell": order}
    if verdicts.joint.group == "SO3":
        yield {"group": "SO3"}
        for order in helpful_orders:
            yield {"max_ell": order, "group": "SO3"}


def _overrides(name: str, settings: Settings) -> str:
    """The settings as the user would type them."""
    if name == "MACE" and settings.get("max_ell", 0) > USUAL_PRODUCTS:
        settings = settings | {"max_product_ell": settings["max_ell"]}
    return " ".join(f"model.{key}={value}" for key, value in settings.items())


def _fewest_layers(bound_of: Callable[[int], Bound], verdicts: PairVerdicts) -> int | None:
    """The fewest layers at which a network's bound separates the pair, or None if none do."""
    deep_bound = bound_of(SEVERAL_LAYERS)
    deep_verdict = verdicts.iteration(deep_bound.key)
    if deep_verdict is None:
        return None
    if deep_bound.message_order is not None:
        body_order = 3
        if bound_of(1).test == "igwl_4":
            body_order = 4
        if order_for_angles(verdicts, body_order) > deep_bound.message_order:
            return verdicts.iterations["igwl_2"]  # it may still see the distances, further on

    for layers in range(1, deep_verdict + 3):
        bound = bound_of(layers)
        verdict: int | None = deep_verdict
        if bound.key not in verdicts.undecided:
            verdict = verdicts.iteration(bound.key)
        if verdict is not None and verdict <= bound.hops:
            return layers
    return None
