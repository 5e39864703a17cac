"""What a resumed run takes from its checkpoint, and what it may change."""

from collections.abc import Sequence
from pathlib import Path

from omegaconf import DictConfig

from app.config.composer import compose
from app.config.overrides import Words, value
from app.config.schema import RunConfig, flattened
from app.config.targets import default_arguments
from app.errors import InputError
from app.subjects.checkpoints import Checkpoint, read_checkpoint, require_same_data
from app.training.tasks.task import Task

NAME_KEYS = {"model": "name", "data": "family", "recipe": "name"}
FIXED = ("model.", "data.", "recipe.", "seed")
# Where these are null, they stay as the run has chosen them.
FOLLOW_THE_RUN = (
    "model.max_radius",
    "model.long_range",
    "model.normalise",
    "model.max_product_ell",
)


def resumed_config(words: Words, folders: Sequence[Path]) -> DictConfig:
    """The overrides, applied to the config in the checkpoint that `ckpt_path` names."""
    saved = read_resumable(Path(value(words["ckpt_path"])).expanduser())["config"]
    for group in words.keys() & NAME_KEYS.keys():
        if value(words[group]) != (name := saved[group].get(NAME_KEYS[group])):
            raise _conflict(group, value(words[group]), name)
    return compose(
        saved, {key: word for key, word in words.items() if key not in NAME_KEYS}, folders
    )


def read_resumable(path: Path) -> Checkpoint:
    checkpoint = read_checkpoint(path)
    if not {"config", "optimizer_states"} <= checkpoint.keys():
        raise InputError(f"{path} holds weights, but not the rest of a run, so it cannot resume.")
    return checkpoint


def require_same_run(checkpoint: Checkpoint, config: RunConfig) -> None:
    """Only the Trainer, its loggers and its callbacks may change, and not its precision."""
    saved = RunConfig.read(checkpoint["config"])
    before, now = dict(flattened(saved.composed)), dict(flattened(config.composed))
    # A key that the model's config has gained since then is no change while it has its default.
    defaults = dict(flattened({"model": default_arguments(config.model.target)}))
    for key in {**before, **now}:
        usual = defaults.get(key)
        is_left_open = key in FOLLOW_THE_RUN and now.get(key) is None
        if (
            key.startswith(FIXED)
            and now.get(key, usual) != before.get(key, usual)
            and not is_left_open
        ):
            raise _conflict(key, now.get(key), before.get(key))
    precision = checkpoint["hyper_parameters"]["precision"]
    if config.training.chooses_its_precision and config.training.precision != precision:
        raise _conflict("trainer.precision", config.training.precision, precision)
    epochs, wanted = checkpoint["epoch"] + 1, config.training.trainer.get("max_epochs")
    if wanted is not None and 0 <= wanted < epochs:
        raise InputError(
            f"trainer.max_epochs={wanted} conflicts with the checkpoint, which has {epochs}."
        )


def require_same_files(checkpoint: Checkpoint, task: Task) -> None:
    """The user's structures and code may have changed since the checkpoint was written."""
    require_same_data(checkpoint, task.fingerprint)
    try:
        task.module.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        raise InputError("The model has changed since the checkpoint was written.") from error


def _conflict(key: str, given: object, saved: object) -> InputError:
    return InputError(
        f"{key}={given} conflicts with the checkpoint, which has {saved}. "
        "Drop the override, or drop ckpt_path to start a new run."
    )
