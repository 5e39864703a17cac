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


@dataclass(frozen=True)
class Networks:
    """A network that is in none of these has a bound whose test was not run."""

    able: dict[tuple[int, str], list[str]] = field(default_factory=dict)  # by layers and overrides
    never: list[str] = field(default_factory=list)  # with their default settings
    unknown: list[str] = field(default_factory=list)  # the crystals were not followed far enough
    too_coarse: list[str] = field(default_factory=list)  # one layer's harmonics miss the angles
    loose: list[str] = field(default_factory=list)  # it takes tensors, and their bound has no order


def networks(pair: Pair, verdicts: PairVerdicts) -> Networks:
    joint, found = verdicts.joint, verdicts.iterations
    first, second = (replace(graph, vectors=None) for graph in pair.graphs)

    @cache
    def under(group: str) -> PairVerdicts:
        # SO(3) can only be earlier than O(3), and every network of ours reaches the first hop.
        is_settled = group == joint.group or (found["gwl"] == found["igwl_2"] in (0, 1))
        if is_settled and joint.vectors is None:
            return verdicts
        own = judge(replace(pair, graphs=(first, second)), group, joint.periodic_depth)
        return replace(
            own, iterations=own.iterations | {k: found[k] for k in found.keys() & {"fwl_2"}}
        )

    result = Networks()
    for name, bound_of in BOUNDS.items():
        deep = bound_of(2)
        own = under(deep.group)
        if deep.test not in own.iterations:
            continue
        if (iteration := own.iteration(deep.key)) is None:
            is_open = deep.test == "gwl" and joint.periodic and own.iterations["gwl"] is None
            (result.unknown if is_open and not own.isomorphic else result.never).append(name)
        elif deep.key == "gwl" and own.iterations["igwl"] is None:
            result.loose.append(name)
            continue
        least = None
        for settings in _settings(name, under(joint.group)):
            changed = partial(bound_of, **settings)
            layers = _fewest_layers(changed, under(changed(2).group))
            if layers is not None and (least is None or layers < least):
                result.able.setdefault((least := layers, _words(name, settings)), []).append(name)
            elif not settings and iteration is not None:
                result.too_coarse.append(name)
    return result


def within_a_star(verdicts: PairVerdicts, body_order: int) -> int:
    """The order of harmonics that one layer needs, or 0 where none is known to be too low."""
    found = verdicts.iterations
    if found["igwl_2"] in (0, 1) or found.get(f"igwl_{body_order}") != 1:
        return 0
    return harmonic_order(verdicts.joint, body_order) or 0


def _settings(name: str, verdicts: PairVerdicts) -> Iterator[Settings]:
    """The defaults, and then the changes that may help, from the smallest on."""
    yield {}
    if name not in OF_ANY_ORDER:
        return
    usual, most = BOUNDS[name](2).message_order or 0, MOST_PRODUCTS if name == "MACE" else HIGHEST
    orders = {need["order"] for need in verdicts.needs} | {
        within_a_star(verdicts, k) for k in (3, 4)
    }
    higher: list[Settings] = [{"max_ell": L} for L in sorted(orders) if usual < L <= most]
    yield from higher
    if verdicts.joint.group == "SO3":
        yield from (settings | {"group": "SO3"} for settings in [{}, *higher])


def _words(name: str, settings: Settings) -> str:
    if name == "MACE" and settings.get("max_ell", 0) > USUAL_PRODUCTS:
        settings = settings | {"max_product_ell": settings["max_ell"]}
    return " ".join(f"model.{key}={value}" for key, value in settings.items())


def _fewest_layers(bound_of: Callable[[int], Bound], verdicts: PairVerdicts) -> int | None:
    deep = bound_of(2)
    if (iteration := verdicts.iteration(deep.key)) is None:
        return None
    if (order := deep.message_order) is not None:
        body_order = 4 if bound_of(1).test == "igwl_4" else 3
        if within_a_star(verdicts, body_order) > order:
            return verdicts.iterations["igwl_2"]  # it may still see the distances, further on
    for layers in range(1, iteration + 3):
        bound = bound_of(layers)
        when = iteration if bound.key in verdicts.undecided else verdicts.iteration(bound.key)
        if when is not None and when <= bound.hops:
            return layers
    return None
