"""From a `data` config to its pair, for our families and the user's alike."""

from app.config.arguments import checked_arguments
from app.config.blame import blaming
from app.config.schema import DataConfig
from app.config.targets import load_target
from app.errors import InputError
from app.geometry.graph import Pair


def make_pair(data: DataConfig) -> Pair:
    family = load_target(data.target, "data.target")
    arguments = checked_arguments(family, data.arguments, "data.")
    with blaming(family, "could not make its pair"):
        pair = family(**arguments)
    if not isinstance(pair, Pair):
        raise InputError(f"{data.target} gave a {type(pair).__name__}, and must give a Pair.")
    return pair
