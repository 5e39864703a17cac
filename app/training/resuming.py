"""The config of a run that goes on from a checkpoint, and what such a run may not change.

`ckpt_path` resumes the same run, step for step. `init_from` starts a new fit from old weights.
"""

from collections.abc import Sequence
from pathlib import Path

from omegaconf import DictConfig, open_dict

from app.config.composer import compose
from app.config.overrides import Words, under, value
from app.config.schema import Arguments, RunConfig, flattened
from app.config.targets import default_arguments
from app.config.trust import is_built_in
from app.errors import InputError
from app.subjects.checkpoints import Checkpoint, read_checkpoint, read_fit, require_same_data
from app.training.stored_config import compose_stored
from app.training.tasks.task import Task

# For each group that a run is bound to, the key of its section that names the choice.
NAME_KEYS = {"model": "name", "data": "family", "recipe": "name"}
# A resumed run may not change the keys that start like this,
FIXED = ("model.", "data.", "recipe.", "seed", "init_from")
# except these. Files may move, as their content is checked. The patience changes no step, but only
# which one is the last.
FREE = {"data.path", "data.test_path", "data.paths", "recipe.patience"}
# Where these are null, they stay as the run has chosen them.
FOLLOW_THE_RUN = (
    "model.max_radius",
    "model.long_range",
    "model.normalise",
    "model.max_product_ell",
)


def resumed_config(words: Words, folders: Sequence[Path]) -> DictConfig:
    """Apply the user's overrides to the config in the checkpoint that `ckpt_path` names.

    Args:
        words: The overrides by their keys, with `ckpt_path` among them.
        folders: Where to look for the configs that `words` choose, before the usual places.
    """
    path = Path(value(words["ckpt_path"])).expanduser()
    saved = read_resumable(path)["config"]
    overrides = {}
    for key, word in words.items():
        if key not in NAME_KEYS:
            overrides[key] = word
            continue
        # To name the run's own choice again must not bring back that choice's defaults.
        saved_choice = saved[key].get(NAME_KEYS[key])
        if value(word) != saved_choice:
            raise _conflict(key, value(word), saved_choice)
    return compose_stored(saved, path, overrides, folders)


def continued_config(words: Words, folders: Sequence[Path]) -> DictConfig:
    """Compose a new fit, with the network and the cutoff of the fit that `init_from` names.

    Args:
        words: The overrides by their keys, with `init_from` among them.
        folders: Where to look for the configs that `words` choose, before the usual places.
    """
    path = Path(value(words["init_from"])).expanduser()
    saved = read_fit(path)["hyper_parameters"]
    model_words = under(words, "model")
    run_words = {key: word for key, word in words.items() if key not in model_words}

    if "model" in model_words:
        choice = value(model_words.pop("model"))
        name = saved["model"].get("name")
        is_custom = not is_built_in("model", saved["model"]["target"])
        if choice != name and not (is_custom and choice == "custom"):
            raise InputError(f"{words['model']} conflicts with {path}, whose network is {name}.")
    model = compose_stored({"model": saved["model"]}, path, model_words, folders).model

    defaults = {"data": "data=labelled", "data.cutoff": f"data.cutoff={float(saved['cutoff'])}"}
    config = compose("train", defaults | run_words, folders)
    with open_dict(config):
        config.model = model
    return config


def read_resumable(path: Path) -> Checkpoint:
    """Read a checkpoint, and refuse one that lacks its run's config or the optimiser's state."""
    checkpoint = read_checkpoint(path)
    if "config" not in checkpoint or "optimizer_states" not in checkpoint:
        raise InputError(f"{path} holds weights, but not the rest of a run, so it cannot resume.")
    return checkpoint


def require_same_run(checkpoint: Checkpoint, config: RunConfig) -> None:
    """Raise an `InputError` if `config` describes another run than that of the checkpoint.

    The network, the data, the recipe, the seed and the precision must be the same, and the run
    must not be past its last epoch.
    """
    _require_same_settings(RunConfig.read(checkpoint["config"]), config)

    training = config.training
    saved_precision = checkpoint["hyper_parameters"]["precision"]
    if training.chooses_its_precision and training.precision != saved_precision:
        raise _conflict("trainer.precision", training.precision, saved_precision)

    epochs_done = checkpoint["epoch"] + 1
    max_epochs = training.trainer.get("max_epochs")
    if max_epochs is not None and 0 <= max_epochs < epochs_done:
        raise InputError(
            f"trainer.max_epochs={max_epochs} conflicts with the checkpoint, which has "
            f"{epochs_done}."
        )


def require_same_files(checkpoint: Checkpoint, task: Task) -> None:
    """Raise an `InputError` if the user's structures or network have changed since the checkpoint.

    To try the network, it loads the checkpoint's weights into the task's module.
    """
    require_same_data(checkpoint, task.fingerprint)
    try:
        task.module.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        raise InputError("The model has changed since the checkpoint was written.") from error


def _require_same_settings(saved: RunConfig, config: RunConfig) -> None:
    before = dict(flattened(saved.composed))
    now = dict(flattened(config.composed))

    free = set(FREE)
    defaults: Arguments = {}  # a key that a config has gained is no change at its default
    for group in ("model", "data"):
        target = config.composed[group]["target"]
        defaults |= dict(flattened({group: default_arguments(target)}))
        if not is_built_in(group, before[f"{group}.target"]):  # the user's copy may lie elsewhere
            free.add(f"{group}.target")

    for key in before | now:
        if not key.startswith(FIXED) or key in free:
            continue
        if key in FOLLOW_THE_RUN and now.get(key) is None:
            continue
        default = defaults.get(key)
        if now.get(key, default) != before.get(key, default):
            raise _conflict(key, now.get(key), before.get(key))


def _conflict(key: str, given: object, saved: object) -> InputError:
    return InputError(
        f"{key}={given} conflicts with the checkpoint, which has {saved}. "
        "Drop the override, or drop ckpt_path to start a new run."
    )
