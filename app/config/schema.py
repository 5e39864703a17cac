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
PRECISIONS = {
    **{name: name for name in ("32-true", "64-true", "bf16-mixed", "16-mixed")},
    **{"32": "32-true", "64": "64-true", "bf16": "bf16-mixed", "16": "16-mixed"},
}
TENSORBOARD = {"_target_": "lightning.pytorch.loggers.TensorBoardLogger"}


@dataclass(frozen=True)
class ModelConfig:
    name: str  # the config's, or the class's for a custom model
    target: str | Callable[..., Any]
    arguments: Arguments
    bound: Arguments = field(default_factory=dict)  # what the config declares over the network's

    def __post_init__(self) -> None:
        require_integer("model.num_layers", self.arguments.get("num_layers"), 1, MAX_LAYERS)

    @classmethod
    def read(cls, section: Arguments) -> Self:
        arguments = dict(section)
        target, name = take_target("model", arguments), str(arguments.pop("name", "custom"))
        if name == "custom":
            name = getattr(target, "__name__", str(target)).replace(":", ".").rpartition(".")[2]
        declared = _section("model.bound", arguments.pop("bound", None))
        bound = {key: value for key, value in declared.items() if value is not None}
        return cls(name, target, arguments, bound)

    def as_dict(self) -> Arguments:
        return {"name": self.name, "target": self.target, **self.arguments, "bound": self.bound}

    @property
    def num_layers(self) -> int:
        return self.arguments["num_layers"]

    def all_arguments(self) -> Arguments:
        """With the constructor's defaults, and as text where a value is no plain data."""
        return _plain(default_arguments(self.target) | self.arguments)

    def require_same_cutoff(self, data: "DataConfig") -> None:
        given, own = data.arguments.get("cutoff"), self.bound.get("cutoff")
        if None not in (given, own) and given != own:
            raise InputError(
                f"data.cutoff={given} would have no effect: the model builds its own graph, at "
                f"model.bound.cutoff={own}."
            )

    def changed(self, **arguments: Any) -> Self:
        return replace(self, arguments=self.arguments | arguments)


@dataclass(frozen=True)
class DataConfig:
    target: str
    arguments: Arguments
    task: str = "pair"

    @classmethod
    def read(cls, section: Arguments) -> Self:
        arguments = {key: value for key, value in section.items() if key not in ("family", "task")}
        return cls(take_target("data", arguments), arguments, section.get("task", "pair"))


@dataclass(frozen=True)
class Recipe:
    """What the recipes of all tasks have."""

    lr: float = 1e-3
    batch_size: int = 8

    def __post_init__(self) -> None:
        require_positive("recipe.lr", self.lr)
        require_integer("recipe.batch_size", self.batch_size, 1)

    @staticmethod
    def read(section: Arguments, task: str = "pair") -> "Recipe":
        require_choice("data.task", task, RECIPES)
        values = {key: value for key, value in section.items() if key not in ("name", "task")}
        if (own := section.get("task", "pair")) != task:
            raise InputError(
                f"recipe={section.get('name')} is for the task {own}, and this data is for the "
                f"task {task}."
            )
        return RECIPES[task](**checked_arguments(RECIPES[task], values, "recipe."))


@dataclass(frozen=True)
class PairRecipe(Recipe):
    standardise: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_integer("recipe.batch_size", self.batch_size, 2 if self.standardise else 1)
        if self.batch_size > 1 and self.batch_size % 2:
            raise InputError("recipe.batch_size must be even, to hold both graphs equally.")


@dataclass(frozen=True)
class EnergyRecipe(Recipe):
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
    """How to train, whatever the model and the pair."""

    recipe: Any  # the task's own kind of `Recipe`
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
        return self.trainer.get("precision") is not None

    @property
    def precision(self) -> str:
        return PRECISIONS[str(self.trainer.get("precision") or 32)]

    def in_precision(self, precision: str) -> Self:
        return replace(self, trainer=self.trainer | {"precision": precision})

    @property
    def logs(self) -> Path:
        return logs_folder(self.trainer)


@dataclass(frozen=True)
class RunConfig:
    model: ModelConfig
    data: DataConfig
    training: Training
    logger: Arguments
    callbacks: Arguments
    ckpt_path: Path | None
    init_from: Path | None  # a fit whose weights this one starts from
    composed: Arguments  # all of the above as plain values, which a run saves

    def __post_init__(self) -> None:
        self.model.require_same_cutoff(self.data)
        if self.init_from is not None and self.data.task != "energy":
            raise InputError("init_from is for fits of energies. Add data=labelled data.path=FILE.")

    @classmethod
    def read(cls, composed: Arguments) -> Self:
        """Paths become absolute, so that a saved config means the same from any folder."""
        model, data, recipe, trainer, logger = (
            _section(key, composed.get(key)) for key in KEYS[:5]
        )
        for section in (model, data):
            if "target" in section:
                section["target"] = absolute_target(section["target"])
        if (paths := data.get("paths")) is not None:
            listed = paths if isinstance(paths, list) else [paths]
            data["paths"] = [str(Path(str(path)).expanduser().resolve()) for path in listed]
        for key in ("path", "test_path") if data.get("task") == "energy" else ():
            if data.get(key) is not None:
                data[key] = str(Path(str(data[key])).expanduser().resolve())
        checkpoint = composed.get("ckpt_path")
        init_from = composed.get("init_from")
        if init_from is not None:
            init_from = Path(str(init_from)).expanduser().resolve()
            composed = composed | {"init_from": str(init_from)}
        return cls(
            ModelConfig.read(model),
            DataConfig.read(data),
            Training(
                Recipe.read(recipe, data.get("task", "pair")), trainer, composed.get("seed", 0)
            ),
            logger,
            _section("callbacks", composed.get("callbacks")),
            None if checkpoint is None else Path(str(checkpoint)).expanduser(),
            init_from,
            composed | {"model": model, "data": data},
        )


def logs_folder(trainer: Arguments) -> Path:
    return Path(str(trainer.get("default_root_dir") or ".")).expanduser() / "lightning_logs"


def flattened(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys with their values.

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
    return value if is_finite or isinstance(value, int | str | None) else repr(value)


def _section(key: str, value: Any) -> Arguments:
    if value is not None and not isinstance(value, Mapping):
        raise InputError(f"{key} is a section, not {value!r}. Set its keys, as in {key}.KEY=VALUE.")
    return dict(value or {})


def take_target(group: str, section: Arguments) -> Any:
    if "target" not in section:
        raise InputError(f"The {group} config needs a key `target`, such as my_file.py:Name.")
    return section.pop("target")


@cache
def _usual_trainer_keys() -> set[Any]:
    return set(OmegaConf.load(BUILT_IN / "trainer" / "default.yaml"))
