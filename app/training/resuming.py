"""What a resumed run takes from its checkpoint, and what it may change."""

from collections.abc import Sequence
from pathlib import Path

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from omegaconf import DictConfig, open_dict

from app.config.composer import compose
from app.config.overrides import Words, under, value
from app.config.schema import Arguments, RunConfig, flattened
from app.config.targets import default_arguments
from app.config.trust import is_built_in
from app.errors import InputError
from app.subjects.checkpoints import Checkpoint, read_checkpoint, read_fit, require_same_data
from app.training.stored_config import compose_stored, is_place
from app.training.tasks.task import Task

NAME_KEYS = {"model": "name", "data": "family", "recipe": "name"}
FIXED = ("model.", "data.", "recipe.", "seed", "init_from")
# Files may move, as their content is checked. The patience changes no step, but only the last one.
FREE = {"data.path", "data.test_path", "data.paths", "recipe.patience"}
# Where these are null, they stay as the run has chosen them.
FOLLOW_THE_RUN = (
    "model.max_radius",
    "model.long_range",
    "model.normalise",
    "model.max_product_ell",
)


def resumed_config(words: Words, folders: Sequence[Path]) -> DictConfig:
    """The overrides, applied to the config in the checkpoint that `ckpt_path` names."""
    path = Path(value(words["ckpt_path"])).expanduser()
    saved = read_resumable(path)["config"]
    for group in words.keys() & NAME_KEYS.keys():
        if value(words[group]) != (name := saved[group].get(NAME_KEYS[group])):
            raise _conflict(group, value(words[group]), name)
    overrides = {key: word for key, word in words.items() if key not in NAME_KEYS}
    return compose_stored(saved, path, overrides, folders)


def continued_config(words: Words, folders: Sequence[Path]) -> DictConfig:
    """A new fit's config, with the network and the cutoff of the fit that `init_from` names."""
    path = Path(value(words["init_from"])).expanduser()
    saved = read_fit(path)["hyper_parameters"]
    of_the_model = under(words, "model")
    name = saved["model"].get("name")
    is_own = not is_built_in("model", saved["model"]["target"])
    if "model" in words and value(of_the_model.pop("model")) not in (name, is_own and "custom"):
        raise InputError(f"{words['model']} conflicts with {path}, whose network is {name}.")
    model = compose_stored({"model": saved["model"]}, path, of_the_model, folders).model

    defaults = {"data": "data=labelled", "data.cutoff": f"data.cutoff={float(saved['cutoff'])}"}
    others = {key: word for key, word in words.items() if key not in under(words, "model")}
    config = compose("train", defaults | others, folders)
    with open_dict(config):
        config.model = model
    return config


def read_resumable(path: Path) -> Checkpoint:
    checkpoint = read_checkpoint(path)
    if not {"config", "optimizer_states"} <= checkpoint.keys():
        raise InputError(f"{path} holds weights, but not the rest of a run, so it cannot resume.")
    return checkpoint


def require_same_run(checkpoint: Checkpoint, config: RunConfig) -> None:
    """The network, the data, the recipe, the seed and the precision must be the checkpoint's."""
    saved = RunConfig.read(checkpoint["config"])
    before, now = dict(flattened(saved.composed)), dict(flattened(config.composed))
    free = set(FREE)
    defaults: Arguments = {}  # a key that a config has gained is no change at its default
    for group in ("model", "data"):
        target = config.composed[group]["target"]
        defaults |= dict(flattened({group: default_arguments(target)}))
        if not is_built_in(group, before[f"{group}.target"]):  # the user's copy may lie elsewhere
            free.add(f"{group}.target")
    for key in {**before, **now}:
        usual = defaults.get(key)
        is_left_open = key in free or (key in FOLLOW_THE_RUN and now.get(key) is None)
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


class Restore(Callback):
    """Corrects what Lightning takes from a checkpoint. It runs before the callbacks' states load.

    Args:
        config: That of the resumed run.
    """

    def __init__(self, config: RunConfig) -> None:
        self.config = config.composed
        self.saved: Checkpoint = {}

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: Checkpoint
    ) -> None:
        self.saved = {key: checkpoint[key] for key in ("global_step", "state_dict")}
        # Lightning forgets that a callback has stopped the run, and would train on.
        is_unchanged = _when_to_stop(checkpoint["config"]) == _when_to_stop(self.config)
        if checkpoint.get("stopped_early") and is_unchanged:
            trainer.should_stop = True
        states = checkpoint.get("callbacks", {})
        for stopping in trainer.early_stopping_callbacks:
            if state := states.get(stopping.state_key):
                state["patience"] = stopping.patience  # the config's, which may be a new one
                if state["wait_count"] >= stopping.patience:
                    trainer.should_stop = True
        for saver in trainer.checkpoint_callbacks:
            state = states.get(saver.state_key)
            if isinstance(saver, ModelCheckpoint) and state and _names_other_files(state, saver):
                del states[saver.state_key]

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """With no step left, Lightning skips the hook in which an average replaces the weights."""
        if trainer.global_step == self.saved["global_step"]:
            pl_module.load_state_dict(self.saved["state_dict"])


def _when_to_stop(config: Arguments) -> Arguments:
    sections = {key: config.get(key) or {} for key in ("recipe", "trainer", "callbacks")}
    return {key: item for key, item in flattened(sections) if not is_place(key.split(".")[-1])}


def _names_other_files(state: Arguments, saver: ModelCheckpoint) -> bool:
    """A ModelCheckpoint deletes the files that its state names, once it has better ones."""
    keys = ("best_model_path", "kth_best_model_path", "last_model_path")
    names = [*map(state.get, keys), *state.get("best_k_models", ())]
    paths = [Path(str(name)) for name in names if name]
    folder = Path(str(saver.dirpath))
    return any(path.parent != folder or path.suffix != saver.FILE_EXTENSION for path in paths)


def _conflict(key: str, given: object, saved: object) -> InputError:
    return InputError(
        f"{key}={given} conflicts with the checkpoint, which has {saved}. "
        "Drop the override, or drop ckpt_path to start a new run."
    )
