"""From a `data` config to its pair or its labelled set, for our families and the user's alike."""

from typing import TypeVar

from app.config.arguments import checked_arguments
from app.config.blame import blaming
from app.config.schema import DataConfig
from app.config.targets import load_target
from app.errors import InputError
from app.families.labelled import LabelledSet
from app.geometry.graph import Pair

Built = TypeVar("Built")


def make_pair(data: DataConfig) -> Pair:
    """Call the function that a `data` config names, with its arguments, for a pair of graphs.

    Raises:
        InputError: If the config is for a fit, or the function fails or gives something else.
    """
    if data.task != "pair":
        raise InputError("This needs a pair of graphs, and labelled data is for fitting energies.")
    return _build(data, Pair, "pair")


def make_labelled(data: DataConfig) -> LabelledSet:
    """Call the function that a `data` config names, with its arguments, for labelled frames.

    Raises:
        InputError: If the function fails or gives something else.
    """
    return _build(data, LabelledSet, "frames")


def _build(data: DataConfig, expected_type: type[Built], noun: str) -> Built:
    family = load_target(data.target, "data.target")
    arguments = checked_arguments(family, data.arguments, "data.")
    with blaming(family, f"could not make its {noun}"):
        built = family(**arguments)
    if not isinstance(built, expected_type):
        given = type(built).__name__
        raise InputError(f"{data.target} gave a {given}, and must give a {expected_type.__name__}.")
    return built
