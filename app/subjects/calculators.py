"""From a calculator's name or target to a potential."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from typing import Any

from app.config.blame import CodeError, blaming
from app.config.calculator import CalculatorConfig
from app.config.keywords import require_read
from app.config.targets import checked_arguments, load_target
from app.errors import InputError
from app.subjects.potential import Potential, Probes, calculated, hushed


def is_calculator(thing: Any) -> bool:
    """An ASE calculator, or a class of them."""
    return hasattr(thing, "get_potential_energy")


def from_config(config: CalculatorConfig, probes: Probes) -> Potential:
    if config.requires and find_spec(config.requires) is None:
        raise InputError(f"{config.name} needs a package: pip install {config.requires}")
    with hushed():
        factory = load_target(config.target, config.key)
        arguments = checked_arguments(factory, config.arguments, config.key)
        with blaming(factory, "could not be built"):
            calculator = factory(**arguments)
    if not is_calculator(calculator):
        raise CodeError(
            f"{config.target} gave a {type(calculator).__name__}, not an ASE calculator."
        )
    require_read(arguments, factory, calculator, config.key)
    return from_calculator(calculator, probes, config.name)


def from_calculator(calculator: Any, probes: Probes, name: str | None = None) -> Potential:
    package, versions = type(calculator).__module__.partition(".")[0], {}
    with suppress(PackageNotFoundError):  # a user's own file
        versions[package] = version(package)
    return Potential(
        name or type(calculator).__name__,
        probes,
        lambda probe: calculated(calculator, probes[probe]),
        versions,
    )
