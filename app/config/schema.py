"""A composed config as typed, checked values. Below the commands, nothing else travels."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from omegaconf import OmegaConf

from app.config.arguments import checked_arguments
from app.config.catalogue import BUILT_IN
from app.config.targets import absolute_target, default_arguments
from app.errors import InputError, require_choice, require_integer, require_positive

# Keyword arguments for code that is not ours: a user's constructor, the Trainer, a logger.
Arguments = dict[str, Any]

KEYS = (
    "model",
    "data",
    "recipe",
    "trainer",
    "logger",
    "callbacks",
    "seed",
    "ckpt_path",
    "init_from",
)
MAX_LAYERS = 64
# Lightning's full name for each precision that a user may write.
PRECISIONS = {
    "32-true": "32-true",
    "64-true": "64-true",
    "bf16-mixed": "bf16-mixed",
    "16-mixed": "16-mixed",
    "32": "32-true",
    "64": "64-true",
    "bf16": "bf16-mixed",
    "16": "16-mixed",
}
TENSORBOARD = {"_target_": "lightning.pytorch.loggers.TensorBoardLogger"}


@dataclass(frozen=True)
class ModelConfig:
    """Which network to build, and with which arguments.

    Attributes:
        name: That of its config, or that of its class for a custom model.
        target: Its class, or the name of that, such as `my_file.py:Net`.
        arguments: For its constructor. `num_layers` is always among them.
        bound: The parts of its bound that the config declares over the network's own.
    """

    name: str
    target: str | Callable[..., Any]
    arguments: Arguments
    bound: Arguments = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_integer("model.num_layers", self.arguments.get("num_layers"), 1, MAX_LAYERS)

    @classmethod
    def read(cls, section: Arguments) -> Self:
        """Check a config's section `model`."""
        arguments = dict(section)
        target = take_target("model", arguments)
        name = str(arguments.pop("name", "custom"))
        if name == "custom":
            full_name = getattr(target, "__name__", str(target))
            name = full_name.replace(":", ".").rpartition(".")[2]
        declared = _section("model.bound", arguments.pop("bound", None))
        bound = {key: value for key, value in declared.items() if value is not None}
        return cls(name, target, arguments, bound)

    def as_dict(self) -> Arguments:
        """The section again, as `read` takes it."""
        return {"name": self.name, "target": self.target, **self.arguments, "bound": self.bound}

    @property
    def num_layers(self) -> int:
        return self.arguments["num_layers"]

    def all_arguments(self) -> Arguments:
        """The arguments with the constructor's defaults. A value that JSON lacks becomes text."""
        return _plain(default_arguments(self.target) | self.arguments)

    def require_same_cutoff(self, data: "DataConfig") -> None:
        """Refuse a `data.cutoff` that a model which builds its own graph would ignore."""
        data_cutoff = data.arguments.get("cutoff")
        model_cutoff = self.bound.get("cutoff")
        if data_cutoff is not None and model_cutoff is not None and data_cutoff != model_cutoff:
            raise InputError(
                f"data.cutoff={data_cutoff} would have no effect: the model builds its own graph, "
                f"at model.bound.cutoff={model_cutoff}."
            )

    def changed(self, **arguments: Any) -> Self:
        """The same model with other values for some arguments."""
        return replace(self, arguments=self.arguments | arguments)


@dataclass(frozen=True)
class DataConfig:
    """What to train on.

    Attributes:
        target: The name of the function that makes the pair or the labelled set.
        arguments: For that function.
        task: `pair` or `energy`.
    """

    target: str
    arguments: Arguments
    task: str = "pair"

    @classmethod
    def read(cls, section: Arguments) -> Self:
        """Check a config's section `data`."""
        arguments = dict(section)
        arguments.pop("family", None)
        task = arguments.pop("task", "pair")
        target = take_target("data", arguments)
        return cls(target, arguments, task)


@dataclass(frozen=True)
class Recipe:
    """The settings of the optimiser that all tasks have.

    Attributes:
        lr: The learning rate.
        batch_size: The number of graphs in a step.
    """

    lr: float = 1e-3
    batch_size: int = 8

    def __post_init__(self) -> None:
        require_positive("recipe.lr", self.lr)
        require_integer("recipe.batch_size", self.batch_size, 1)

    @staticmethod
    def read(section: Arguments, task: str = "pair") -> "Recipe":
        """Check a config's section `recipe`, and return the kind of recipe that `task` has."""
        require_choice("data.task", task, RECIPES)
        values = dict(section)
        name = values.pop("name", None)
        recipes_task = values.pop("task", "pair")
        if recipes_task != task:
            raise InputError(
                f"recipe={name} is for the task {recipes_task}, and this data is for the "
                f"task {task}."
            )
        kind = RECIPES[task]
        return kind(**checked_arguments(kind, values, "recipe."))


@dataclass(frozen=True)
class PairRecipe(Recipe):
    """How to train a network to tell two graphs apart. `conf/recipe/` explains the settings."""

    standardise: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.standardise:  # which needs a spread within the batch
            require_integer("recipe.batch_size", self.batch_size, 2)
        if self.batch_size > 1 and self.batch_size % 2:
            raise InputError("recipe.batch_size must be even, to hold both graphs equally.")


@dataclass(frozen=True)
class EnergyRecipe(Recipe):
    """How to fit energies, forces and stresses. `conf/recipe/` explains the settings."""

    lr: float = 3e-2
    batch_size: int = 4
    optimizer: str = "soap"
    energy_weight: float = 1.0
    energy_delay: int = 1000
    forces_weight: float = 1.0
    stress_weight: float = 1.0
    average: float = 0.9999
    pull: float = 0.97
    patience: int = 50
    wall: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("recipe.energy_weight", self.energy_weight)
        require_integer("recipe.patience", self.patience, 1)
        if not (self.forces_weight >= 0 and self.stress_weight >= 0):
            raise InputError("recipe.forces_weight and recipe.stress_weight must be 0 or more.")
        require_choice("recipe.optimizer", self.optimizer, ("soap", "adam"))
        require_integer("recipe.energy_delay", self.energy_delay, 0)
        for key, share in (("average", self.average), ("pull", self.pull)):
            if not 0 <= share < 1:
                raise InputError(f"recipe.{key} must be from 0 to below 1, not {share}.")


RECIPES: dict[str, type[Recipe]] = {"pair": PairRecipe, "energy": EnergyRecipe}


@dataclass(frozen=True)
class Training:
    """How to train, whatever the model and the data.

    Attributes:
        recipe: The task's own kind of `Recipe`.
        trainer: The arguments of Lightning's Trainer.
        seed: For the weights and the batches.
    """

    recipe: Any
    trainer: Arguments
    seed: int = 0

    def __post_init__(self) -> None:
        require_integer("seed", self.seed, 0, 2**32)
        for key in self.trainer.keys() - _usual_trainer_keys():  # Lightning is slow to import
            known = inspect.signature(import_module("lightning").Trainer).parameters
            require_choice("key", f"trainer.{key}", [f"trainer.{name}" for name in known])
        if self.trainer.get("max_epochs") is not None:
            require_integer("trainer.max_epochs", self.trainer["max_epochs"], -1)
        if self.chooses_its_precision:
            require_choice("trainer.precision", str(self.trainer["precision"]), PRECISIONS)

    @property
    def chooses_its_precision(self) -> bool:
        """Whether the config sets `trainer.precision`, and does not leave it to the task."""
        return self.trainer.get("precision") is not None

    @property
    def precision(self) -> str:
        """Lightning's full name for the precision, such as `32-true`."""
        return PRECISIONS[str(self.trainer.get("precision") or 32)]

    def in_precision(self, precision: str) -> Self:
        """The same training in another precision."""
        return replace(self, trainer=self.trainer | {"precision": precision})

    @property
    def logs(self) -> Path:
        """The folder in which each run gets a `version_N`."""
        return logs_folder(self.trainer)


@dataclass(frozen=True)
class RunConfig:
    """All that a training run is told.

    Attributes:
        model: The network.
        data: What it is trained on.
        training: How it is trained.
        logger: The `_target_` and the arguments of Lightning's logger.
        callbacks: Those of each further callback, by its name.
        ckpt_path: The checkpoint of a run to resume.
        init_from: The checkpoint of a fit whose weights this one starts from.
        composed: All of the above as plain values, which a run saves.
    """

    model: ModelConfig
    data: DataConfig
    training: Training
    logger: Arguments
    callbacks: Arguments
    ckpt_path: Path | None
    init_from: Path | None
    composed: Arguments

    def __post_init__(self) -> None:
        self.model.require_same_cutoff(self.data)
        if self.init_from is not None and self.data.task != "energy":
            raise InputError("init_from is for fits of energies. Add data=labelled data.path=FILE.")

    @classmethod
    def read(cls, composed: Arguments) -> Self:
        """Check a resolved config. Paths become absolute, so that a saved one works anywhere."""
        model = _section("model", composed.get("model"))
        data = _section("data", composed.get("data"))
        recipe = _section("recipe", composed.get("recipe"))
        trainer = _section("trainer", composed.get("trainer"))
        logger = _section("logger", composed.get("logger"))
        for section in (model, data):
            if "target" in section:
                section["target"] = absolute_target(section["target"])
        composed = composed | {"model": model, "data": _with_absolute_paths(data)}

        checkpoint = None
        if composed.get("ckpt_path") is not None:
            checkpoint = Path(str(composed["ckpt_path"])).expanduser()
        init_from = None
        if composed.get("init_from") is not None:
            composed["init_from"] = _absolute(composed["init_from"])
            init_from = Path(composed["init_from"])

        model_config = ModelConfig.read(model)
        data_config = DataConfig.read(composed["data"])
        training = Training(Recipe.read(recipe, data_config.task), trainer, composed.get("seed", 0))
        callbacks = _section("callbacks", composed.get("callbacks"))
        return cls(
            model_config, data_config, training, logger, callbacks, checkpoint, init_from, composed
        )


def logs_folder(trainer: Arguments) -> Path:
    """The folder `lightning_logs`, where a config's section `trainer` puts it."""
    root = trainer.get("default_root_dir") or "."
    return Path(str(root)).expanduser() / "lightning_logs"


def take_target(group: str, section: Arguments) -> Any:
    """Remove the key `target` from a config's section, and return its value.

    Args:
        group: The section's name, for the message.
        section: Its values, which are changed in place.
    """
    if "target" not in section:
        raise InputError(f"The {group} config needs a key `target`, such as my_file.py:Name.")
    return section.pop("target")


def flattened(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value of a nested config under its dotted key, which begins with `prefix`.

    >>> dict(flattened({"model": {"width": 8}, "seed": 0}))
    {'model.width': 8, 'seed': 0}
    """
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    is_finite = isinstance(value, float) and math.isfinite(value)
    if is_finite or isinstance(value, int | str | None):
        return value
    return repr(value)


def _section(key: str, value: Any) -> Arguments:
    if value is not None and not isinstance(value, Mapping):
        raise InputError(f"{key} is a section, not {value!r}. Set its keys, as in {key}.KEY=VALUE.")
    return dict(value or {})


def _with_absolute_paths(data: Arguments) -> Arguments:
    data = dict(data)
    paths = data.get("paths")
    if isinstance(paths, list):
        data["paths"] = [_absolute(path) for path in paths]
    elif paths is not None:
        data["paths"] = [_absolute(paths)]
    if data.get("task") == "energy":
        for key in ("path", "test_path"):
            if data.get(key) is not None:
                data[key] = _absolute(data[key])
    return data


def _absolute(path: Any) -> str:
    return str(Path(str(path)).expanduser().resolve())


@cache
def _usual_trainer_keys() -> set[Any]:
    return set(OmegaConf.load(BUILT_IN / "trainer" / "default.yaml"))
