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
    """A built-in network's config, with a value for each of these arguments that is None.

    >>> from app.config.composer import run_config
    >>> from app.families.kchains import kchains
    >>> from app.oracle.bound import Bound, ruling
    >>> pair, mace = kchains(12), run_config("model=mace", "model.num_layers=7").model
    >>> suited(mace, pair, ruling(pair, Bound("gwl", hops=7))).arguments["long_range"]
    True
    """
    longest = max(graph.edge_lengths().max(initial=0) for graph in pair.graphs)
    fitting = {
        "max_radius": max(USUAL_RADIUS, float(ceil(HEADROOM * longest))),
        "long_range": oracle.distinguishable and (oracle.iteration or 0) >= FAR,
    }
    return with_defaults(model, fitting)


def with_defaults(model: ModelConfig, fitting: Arguments) -> ModelConfig:
    """A user's own network is left as it is."""
    target = load_target(model.target)
    if not (isinstance(target, type) and issubclass(target, Network)):
        return model
    given = default_arguments(target) | model.arguments
    return model.changed(**{key: fitting[key] for key in fitting if given.get(key, 0) is None})
