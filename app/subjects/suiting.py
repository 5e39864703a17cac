"""Settings that follow the pair, so that no default hides a difference that a network can see."""

from math import ceil

from app.config.schema import Arguments, ModelConfig
from app.config.targets import default_arguments, load_target
from app.geometry.graph import Pair
from app.models.network import USUAL_RADIUS, Network
from app.oracle.bound import Ruling

FAR = 4  # hops, over which the usual first weights let a vector fade
HEADROOM = 1.25  # times the longest edge, since a radial basis is flat at its end


def suited(model: ModelConfig, pair: Pair, oracle: Ruling) -> ModelConfig:
    """Choose a built-in network's `max_radius` and `long_range` for a pair, where they are None.

    Args:
        model: The config as the user gave it.
        pair: Its longest edge sets how far the radial basis must reach.
        oracle: The ruling on that pair, which says how many hops the difference has to travel.

    >>> from app.config.composer import run_config
    >>> from app.families.kchains import kchains
    >>> from app.oracle.bound import Bound, ruling
    >>> pair = kchains(12)
    >>> mace = run_config("model=mace", "model.num_layers=7").model
    >>> suited(mace, pair, ruling(pair, Bound("gwl", hops=7))).arguments["long_range"]
    True
    """
    longest_edge = max(graph.edge_lengths().max(initial=0) for graph in pair.graphs)
    radius = float(ceil(HEADROOM * longest_edge))
    hops = oracle.iteration or 0
    defaults = {
        "max_radius": max(USUAL_RADIUS, radius),
        "long_range": oracle.distinguishable and hops >= FAR,
    }
    return with_defaults(model, defaults)


def with_defaults(model: ModelConfig, defaults: Arguments) -> ModelConfig:
    """Fill in the arguments of a built-in network that are None. A user's own is left as it is.

    Args:
        model: The config as the user gave it.
        defaults: Values by the argument's name. Those that the network lacks are passed over.
    """
    target = load_target(model.target)
    is_built_in = isinstance(target, type) and issubclass(target, Network)
    if not is_built_in:
        return model
    arguments = default_arguments(target) | model.arguments
    chosen = {}
    for name, default in defaults.items():
        if name in arguments and arguments[name] is None:
            chosen[name] = default
    return model.changed(**chosen)
