"""From a `data` config to its pair or its labelled set, for our families and the user's alike."""

from typing import TypeVar

from app.config.arguments import checked_arguments
from app.config.blame import blaming
from app.config.schema import DataConfig
from app.config.targets import load_target
from app.errors import InputError
from app.families.labelled import LabelledSet
from app.geometry.graph import Pair

Made = TypeVar("Made")


def make_pair(data: DataConfig) -> Pair:
    if data.task != "pair":
        raise InputError("This needs a pair of graphs, and labelled data is for fitting energies.")
    return _made(data, Pair, "pair")


def make_labelled(data: DataConfig) -> LabelledSet:
    return _made(data, LabelledSet, "frames")


def _made(data: DataConfig, kind: type[Made], noun: str) -> Made:
    family = load_target(data.target, "data.target")
    arguments = checked_arguments(family, data.arguments, "data.")
    with blaming(family, f"could not make its {noun}"):
        made = family(**arguments)
    if not isinstance(made, kind):
        raise InputError(
            f"{data.target} gave a {type(made).__name__}, and must give a {kind.__name__}."
        )
    return made
