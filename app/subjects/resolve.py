"""From what the user names to a subject: a network, or an interatomic potential.

torch is imported only for a network, since a potential may not need it.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.config.arguments import checked, checked_arguments
from app.config.blame import CodeError, blaming
from app.config.catalogue import catalogue
from app.config.composer import group_config
from app.config.keywords import require_declared
from app.config.schema import Arguments, ModelConfig, take_target
from app.config.targets import load_target
from app.errors import InputError, refuse_unused, require_choice, require_integer
from app.files.frame import Frame
from app.files.reading import is_path, read_frames
from app.stored import require_known_format
from app.subjects.labelled import from_results
from app.subjects.potential import Label, Potential, Probes, hushed
from app.subjects.recovery import Recovering, copier

if TYPE_CHECKING:
    from app.subjects.network import NetworkSubject


@dataclass(frozen=True)
class NamedCheckpoint:
    """A checkpoint, with the class of its network if the user has named that."""

    path: Path
    target: str | None


def network(
    model: Any, bound: Mapping[str, Any] | None, arguments: Arguments, seed: int = 0
) -> "NetworkSubject":
    """`model` is a module, a checkpoint, a class, a target, or a config by name or as a dict."""
    from torch import nn

    from app.subjects import own_weights
    from app.subjects.calibration import calibrated
    from app.subjects.network import NetworkSubject

    declared = checked("bound", bound or {}, dict[str, Any])
    require_integer("seed", seed, 0, 2**32)
    if isinstance(model, NamedCheckpoint):
        arguments = arguments | {"target": model.target}
        model = model.path
    if isinstance(model, nn.Module):
        refuse_unused(arguments.keys() - {"num_layers"}, "the module is built already")
        subject = own_weights.of_module(model, declared, arguments.get("num_layers"))
    elif isinstance(model, Path) or (isinstance(model, str) and model.endswith(".ckpt")):
        refuse_unused(arguments.keys() - {"target"}, "the checkpoint has its own")
        path = Path(model).expanduser()
        subject = own_weights.of_checkpoint(path, declared, arguments.get("target"))
    else:
        if isinstance(model, str) and (model in catalogue("model") or model.isidentifier()):
            model = group_config("model", model)
        section = model if isinstance(model, dict) else {"target": model, "num_layers": 3}
        config = ModelConfig.read(section | arguments)
        subject = NetworkSubject(replace(config, bound=config.bound | declared))
    return calibrated(replace(subject, seed=seed))


def is_potential(thing: Any) -> bool:
    if not is_path(thing):
        return _is_calculator(thing)
    is_named = thing in catalogue("calculator") and thing not in catalogue("model")
    return is_named or _is_xyz(thing)


def is_labelled_file(thing: Any) -> bool:
    return is_path(thing) and (Path(thing).is_file() or _is_xyz(thing))


@dataclass(frozen=True)
class LabelledFile:
    """Probes that another program has labelled."""

    path: str
    energy_key: str | None = None
    forces_key: str | None = None

    @cached_property
    def frames(self) -> list[Frame]:
        frames = list(read_frames(self.path))
        require_known_format(dict(frames[0].properties), self.path)
        return frames

    def potential(self, probes: Probes) -> Potential:
        return from_results(self.path, self.frames, probes, self.energy_key, self.forces_key)


@dataclass(frozen=True)
class Calculator:
    """An ASE calculator: an instance, a class, a target, or the name of a config."""

    thing: Any
    arguments: Arguments = field(default_factory=dict)
    key: str = "calculator"  # under which the user has set it

    def potential(self, probes: Probes) -> Potential:
        name, built, recipe = type(self.thing).__name__, self.thing, Potential.recipe
        if isinstance(self.thing, str | type):
            name, built, recipe = self._build()
        if not _is_calculator(built):
            raise CodeError(f"The {self.key} is a {type(built).__name__}, not an ASE calculator.")
        package, versions = type(built).__module__.partition(".")[0], {}
        with suppress(PackageNotFoundError):  # a user's own file
            versions[package] = version(package)

        if isinstance(self.thing, str | type):
            recovering = Recovering(built, lambda: self._build()[1])
        else:
            recovering = Recovering(built, copier(built))

        def source(probe: str) -> Label:
            return recovering.label(probes[probe])

        return Potential(
            name,
            probes,
            source,
            versions,
            calculator=built,
            calculate=recovering.label,
            recipe=recipe,
        )

    def _build(self) -> tuple[str, Any, str]:
        target, arguments = self.thing, dict(self.arguments)
        if isinstance(target, str) and target.endswith(".ckpt"):
            from app.subjects.fitted import read_calculator

            unused = [f"{self.key}.{key}" for key in arguments if key != "target"]
            refuse_unused(unused, "the checkpoint has its own")
            fitted = read_calculator(Path(target), arguments.get("target"), f"{self.key}.target")
            return target, fitted, _recipe("app:calculator", {"path": target, **arguments})
        name = getattr(target, "__name__", target).replace(":", ".").rpartition(".")[2]
        if target in catalogue("calculator") or target == name:
            require_choice(self.key, target, catalogue("calculator"))
            name, arguments = target, group_config("calculator", target) | arguments
            target, package = take_target(self.key, arguments), arguments.pop("requires", None)
            if package and find_spec(package) is None:
                raise InputError(f"{name} needs a package: pip install {package}")
        with hushed():
            factory = load_target(target, self.key)
            arguments = checked_arguments(factory, arguments, f"{self.key}.")
            with blaming(factory, "could not be built"):
                built = factory(**arguments)
        require_declared(arguments, factory, built, self.key)
        if "model" in arguments:
            name += f" {arguments['model']}"
        return str(arguments.get("method", name)), built, _recipe(target, arguments)


def _recipe(target: Any, arguments: Arguments) -> str:
    if not isinstance(target, str):
        target = f"{target.__module__}:{target.__name__}"
    home, _, name = target.rpartition(":" if ":" in target else ".")
    fetch = f"from {home} import {name}"
    if home.endswith(".py"):
        file = str(Path(home).resolve())
        fetch = f"from runpy import run_path\n\n{name} = run_path({file!r})[{name!r}]"
    given = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
    return f"{fetch}\n\ncalculator = {name}({given})"


def _is_calculator(thing: Any) -> bool:
    return hasattr(thing, "get_potential_energy")


def _is_xyz(path: Any) -> bool:
    return Path(path).name.lower().removesuffix(".gz").endswith("xyz")
