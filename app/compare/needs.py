"""How many layers each built-in network needs for a pair, by the bound that it declares."""

from dataclasses import dataclass, replace
from functools import cache

from app.geometry.graph import Pair
from app.models.bounds import BOUNDS
from app.oracle.verdicts import Verdicts, judge


@dataclass(frozen=True)
class Needs:
    """A network that is in none of these has a bound whose test was not run."""

    layers: dict[str, int]  # the fewest that its bound allows
    never: list[str]
    unknown: list[str]  # its test has not separated two crystals as far as they were followed
    without_vectors: bool  # the pair has node vectors, which none of the networks reads


def needs(pair: Pair, verdicts: Verdicts) -> Needs:
    joint, found = verdicts.joint, verdicts.iterations
    first, second = (replace(graph, vectors=None) for graph in pair.graphs)
    as_read = replace(pair, graphs=(first, second))

    @cache
    def under(group: str) -> Verdicts:
        # SO(3) can only be earlier than O(3), and every network of ours reaches the first hop.
        is_settled = group == joint.group or (found["gwl"] == found["igwl_2"] in (0, 1))
        if is_settled and joint.vectors is None:
            return verdicts
        return judge(as_read, group, joint.periodic_depth)

    result = Needs({}, [], [], without_vectors=joint.vectors is not None)
    for name, bound_of in BOUNDS.items():
        deep = bound_of(2)
        own = under(deep.group)
        known = own.iterations | {key: found[key] for key in found.keys() & {"fwl_2"}}
        if deep.test not in known:
            continue
        if (iteration := known[deep.test]) is None:
            is_open = deep.test == "gwl" and joint.periodic and not own.isomorphic
            (result.unknown if is_open else result.never).append(name)
            continue
        for layers in range(1, iteration + 3):
            bound = bound_of(layers)
            when = known.get(bound.test, iteration)  # an undecided test may be as early
            if when is not None and when <= bound.hops:
                result.layers[name] = layers
                break
    return result
