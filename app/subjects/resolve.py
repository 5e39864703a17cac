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

DEFAULT_LAYERS = 3  # of a class that comes without a config


@dataclass(frozen=True)
class NamedCheckpoint:
    """A checkpoint, with the class of its network if the user has named that."""

    path: Path
    target: str | None


def network(
    model: Any, bound: Mapping[str, Any] | None, arguments: Arguments, seed: int = 0
) -> "NetworkSubject":
    """Make a subject of whatever the user names as a network.

    Args:
        model: A module, a checkpoint, a class, a target such as `"my_net.py:MyNet"`, or a config
            by name or as a dict.
        bound: Keys that override those of the network's own bound.
        arguments: Those of its constructor. A module takes only `num_layers`, and a checkpoint
            only `target`.
        seed: Of its first set of fresh weights.
    """
    from torch import nn

    from app.subjects import own_weights
    from app.subjects.network import NetworkSubject
    from app.subjects.rotation_error import with_rotation_error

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
        config = ModelConfig.read(_config_section(model) | arguments)
        subject = NetworkSubject(replace(config, bound=config.bound | declared))
    return with_rotation_error(replace(subject, seed=seed))


def _config_section(model: Any) -> Arguments:
    if isinstance(model, dict):
        return model
    if isinstance(model, str) and (model in catalogue("model") or model.isidentifier()):
        return group_config("model", model)
    return {"target": model, "num_layers": DEFAULT_LAYERS}


def is_potential(model: Any) -> bool:
    """Whether the user has named a calculator or a labelled file, and so no network."""
    if not is_path(model):
        return _is_calculator(model)
    is_named = model in catalogue("calculator") and model not in catalogue("model")
    return is_named or _is_xyz(model)


def is_labelled_file(potential: Any) -> bool:
    """Whether a potential is given as a file of labelled probes, and not as a calculator."""
    return is_path(potential) and (Path(potential).is_file() or _is_xyz(potential))


@dataclass(frozen=True)
class LabelledFile:
    """Probes that another program has labelled.

    Attributes:
        path: The file.
        energy_key: Under which it has the energies, if that is no usual key.
        forces_key: The same for the forces.
    """

    path: str
    energy_key: str | None = None
    forces_key: str | None = None

    @cached_property
    def frames(self) -> list[Frame]:
        frames = list(read_frames(self.path))
        require_known_format(dict(frames[0].properties), self.path)
        return frames

    def potential(self, probes: Probes) -> Potential:
        """The potential that answers from the file, for the `probes` by name."""
        return from_results(self.path, self.frames, probes, self.energy_key, self.forces_key)


@dataclass(frozen=True)
class Calculator:
    """An ASE calculator as the user names it.

    Attributes:
        given: An instance, a class, a target, a checkpoint, or the name of a config.
        arguments: Those of its constructor.
        key: The setting under which the user has named it, for messages.
    """

    given: Any
    arguments: Arguments = field(default_factory=dict)
    key: str = "calculator"

    def potential(self, probes: Probes) -> Potential:
        """Build the calculator, and return the potential that labels the `probes` by name."""
        is_instance = not isinstance(self.given, str | type)
        if is_instance:
            built = _Built(type(self.given).__name__, self.given, Potential.recipe)
        else:
            built = self._build()
        calculator = built.calculator
        if not _is_calculator(calculator):
            kind = type(calculator).__name__
            raise CodeError(f"The {self.key} is a {kind}, not an ASE calculator.")

        package = type(calculator).__module__.partition(".")[0]
        versions = {}
        with suppress(PackageNotFoundError):  # a user's own file
            versions[package] = version(package)

        if is_instance:
            recovering = Recovering(calculator, copier(calculator))
        else:
            recovering = Recovering(calculator, lambda: self._build().calculator)

        def source(probe: str) -> Label:
            return recovering.label(probes[probe])

        return Potential(
            built.name,
            probes,
            source,
            versions,
            calculator=calculator,
            calculate=recovering.label,
            recipe=built.recipe,
        )

    def _build(self) -> "_Built":
        target = self.given
        arguments = dict(self.arguments)
        if isinstance(target, str) and target.endswith(".ckpt"):
            return self._from_checkpoint(target)

        name = getattr(target, "__name__", target).replace(":", ".").rpartition(".")[2]
        if target in catalogue("calculator") or target == name:  # a bare word names a config
            require_choice(self.key, target, catalogue("calculator"))
            name = target
            arguments = group_config("calculator", name) | arguments
            target = take_target(self.key, arguments)
            package = arguments.pop("requires", None)
            if package and find_spec(package) is None:
                raise InputError(f"{name} needs a package: pip install {package}")

        with hushed():
            factory = load_target(target, self.key)
            arguments = checked_arguments(factory, arguments, f"{self.key}.")
            with blaming(factory, "could not be built"):
                calculator = factory(**arguments)
        require_declared(arguments, factory, calculator, self.key)

        if "method" in arguments:
            name = str(arguments["method"])
        elif "model" in arguments:
            name += f" {arguments['model']}"
        return _Built(name, calculator, _recipe(target, arguments))

    def _from_checkpoint(self, path: str) -> "_Built":
        from app.subjects.fitted import read_calculator

        unused = [f"{self.key}.{key}" for key in self.arguments if key != "target"]
        refuse_unused(unused, "the checkpoint has its own")
        fitted = read_calculator(Path(path), self.arguments.get("target"), f"{self.key}.target")
        return _Built(path, fitted, _recipe("app:calculator", {"path": path, **self.arguments}))


@dataclass(frozen=True)
class _Built:
    name: str  # for the report
    calculator: Any
    recipe: str  # Python code that builds it again


def _recipe(target: Any, arguments: Arguments) -> str:
    """Python code that leaves the calculator in the variable `calculator`."""
    if not isinstance(target, str):
        target = f"{target.__module__}:{target.__name__}"
    if ":" in target:
        module, _, name = target.rpartition(":")
    else:
        module, _, name = target.rpartition(".")
    imports = f"from {module} import {name}"
    if module.endswith(".py"):
        file = str(Path(module).resolve())
        imports = f"from runpy import run_path\n\n{name} = run_path({file!r})[{name!r}]"
    keywords = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
    return f"{imports}\n\ncalculator = {name}({keywords})"


def _is_calculator(candidate: Any) -> bool:
    return hasattr(candidate, "get_potential_energy")


def _is_xyz(path: Any) -> bool:
    return Path(path).name.lower().removesuffix(".gz").endswith("xyz")
